/*!
 * \file
 * \brief Detector error models, which are what decoders and samplers are made from.
 */

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/model/circuit.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace gr::qec {

/*!
 * \brief A list of independent errors.
 *
 * `detectors`, `observables` and `probabilities` have one entry for each error. An error with a
 * probability p above 0.5 is applied to every shot, through `certain_detectors` and
 * `certain_observables`, and is listed with the probability 1 - p.
 */
struct error_table {
    /// The detectors that each error flips, in rising order.
    std::vector<std::vector<uint32_t>> detectors;
    /// The observables that each error flips, in rising order.
    std::vector<std::vector<uint32_t>> observables;
    /// Each error's probability, which is above 0 and at most 0.5.
    std::vector<double> probabilities;

    /// The detectors that flip deterministically, in every shot, before any listed error.
    std::vector<uint32_t> certain_detectors;
    /// The observables that flip deterministically, in every shot, before any listed error.
    std::vector<uint32_t> certain_observables;
};

/*!
 * \brief A detector error model: what can go wrong, how likely it is, and what it flips.
 *
 * A model never changes, so copies are cheap and threads may share it.
 */
class QEC_API model {
public:
    /*!
     * \brief Reads a detector error model in Stim's format from a file.
     *
     * \param path The file's path, or "-" for standard input.
     * \throws std::invalid_argument if the file cannot be opened, is not a valid model, or is past
     *     a size limit.
     */
    static model from_dem_file(const std::string& path);

    /*!
     * \brief Parses a detector error model.
     *
     * \param text The model in Stim's format.
     * \throws std::invalid_argument if the text is not a valid model, or is past a size limit.
     */
    static model from_dem_text(const std::string& text);

    /*!
     * \brief Returns the model of a circuit's errors, decomposed for matching where possible.
     *
     * The errors are worked out when they are first needed, so asking for the numbers of detectors
     * and observables costs nothing. If the circuit has no error model, as with a random detector,
     * the first call that needs the errors throws std::invalid_argument.
     *
     * \param circuit The noisy circuit, with its detectors and observables.
     */
    static model from_circuit(const qec::circuit& circuit);

    /*!
     * \brief Makes a model from sparse parity-check and observable matrices.
     *
     * An index that a row has twice cancels. The errors keep their numbers, and none is merged.
     *
     * \param checks Row d lists the errors that flip detector d.
     * \param observables Row k lists the errors that flip observable k.
     * \param probabilities The probability of each error, from 0 to 1.
     * \throws std::invalid_argument if an index or a probability is out of range, or a size is past
     *     its limit.
     */
    static model from_matrices(const std::vector<std::vector<uint32_t>>& checks,
                               const std::vector<std::vector<uint32_t>>& observables,
                               const std::vector<double>& probabilities);

    /*!
     * \brief Returns the model of the X or the Z detectors alone, renumbered from 0.
     *
     * \param basis "X" or "Z".
     * \throws std::invalid_argument if this model was not made from a circuit, if the circuit has
     *     no such detectors, or if they miss an error that flips an observable and that the other
     *     detectors see.
     */
    model one_basis(const std::string& basis) const;

    /// \brief Returns the number of detectors in one shot.
    size_t num_detectors() const;

    /// \brief Returns the number of logical observables.
    size_t num_observables() const;

    /// \brief Returns the size of the stream item that holds one shot's detectors, at least 1.
    size_t detector_bytes() const;

    /// \brief Returns the size of the stream item that holds one shot's observables, at least 1.
    size_t observable_bytes() const;

    /*!
     * \brief Returns the number of detectors in each round.
     *
     * \return The sizes, from the model's circuit or from its detectors' time coordinate. The list
     *     is empty if the model has neither.
     */
    std::vector<size_t> round_sizes() const;

    /// \brief Returns the number of distinct errors, or of columns for a model from matrices.
    size_t num_errors() const;

    /// \brief Returns the whole, undecomposed errors, in order of first appearance.
    error_table errors() const;

    /*!
     * \brief Returns the graphlike components of the errors, which are the edges for matching.
     *
     * \return The components between `^` separators, as errors of one or two detectors each.
     * \throws std::invalid_argument if a component has more than two detectors, so that the model
     *     cannot be decoded by matching.
     */
    error_table parts() const;

    /// \brief Returns the whole errors in Stim's format, with no decomposition.
    std::string text() const;

    /// \brief Returns the circuit that the model was made from, if any.
    std::optional<qec::circuit> circuit() const;

private:
    friend class model_data;
    explicit model(std::shared_ptr<const class model_data> data);

    std::shared_ptr<const class model_data> d_data;
};

} // namespace gr::qec
