/*!
 * \file
 * \brief Stim circuits, from files, from text or from the built-in memory experiments.
 */

#pragma once

#include <gnuradio/qec/api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace gr::qec {

/// \brief The options of circuit::builtin().
struct builtin_circuit_options {
    /// The code distance. 0 selects a bicycle code's own distance, and 5 for the other codes.
    unsigned distance = 0;
    /// The number of rounds of syndrome measurement. 0 selects as many as the distance.
    unsigned rounds = 0;
    /// The strength of the noise, from 0 to 0.5, or to 0.1 for SI1000.
    double p = 0.001;
    /// The basis of the stored qubits, "X" or "Z". The repetition and colour codes take only "Z".
    std::string basis = "Z";
    /// The noise model. With "uniform", every gate, idle, reset and measurement error has the
    /// probability `p`. With "si1000", the circuit has a superconducting processor's gates and
    /// noise, and `p` is the error probability of a CZ gate.
    std::string noise = "uniform";
};

/*!
 * \brief A Stim circuit.
 *
 * A circuit never changes, so copies are cheap and threads may share it.
 */
class QEC_API circuit {
public:
    /*!
     * \brief Reads a circuit in Stim's format from a file.
     *
     * \param path The file's path, or "-" for standard input.
     * \throws std::invalid_argument if the file cannot be opened, is not a valid circuit, or is
     *     past a size limit.
     */
    static circuit from_file(const std::string& path);

    /*!
     * \brief Parses a circuit.
     *
     * \param text The circuit in Stim's format.
     * \throws std::invalid_argument if the text is not a valid circuit, or is past a size limit.
     */
    static circuit from_text(const std::string& text);

    /*!
     * \brief Generates a memory experiment.
     *
     * \param code "surface", "repetition" or "color", or one of the bivariate bicycle codes "bb72",
     *     "bb144" and "bb288".
     * \param options The distance, rounds, noise and basis.
     * \throws std::invalid_argument for an unknown code, or for options that it does not take.
     */
    static circuit builtin(const std::string& code, const builtin_circuit_options& options = {});

    /// \brief Returns the number of measurement results in one shot.
    size_t num_measurements() const;

    /// \brief Returns the number of sweep bits, the classical inputs that configure a shot.
    size_t num_sweep_bits() const;

    /// \brief Returns the number of detectors in one shot.
    size_t num_detectors() const;

    /// \brief Returns the number of logical observables.
    size_t num_observables() const;

    /*!
     * \brief Returns the number of measurements in each round.
     *
     * A round ends where a detector follows a measurement. Note that model::round_sizes() counts
     * detectors instead.
     */
    std::vector<size_t> round_sizes() const;

    /// \brief Returns the circuit in Stim's format.
    std::string text() const;

private:
    friend struct circuit_data;
    explicit circuit(std::shared_ptr<const struct circuit_data> data);

    std::shared_ptr<const struct circuit_data> d_data;
};

} // namespace gr::qec
