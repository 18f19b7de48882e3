#pragma once

#include <gnuradio/qec/api.h>

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

namespace gr::qec {

struct builtin_circuit_options {
    /// 0 is the code's own distance, or 5 where the code has a choice.
    unsigned distance = 0;
    /// 0 is as many rounds as the distance.
    unsigned rounds = 0;
    /// The probability of every gate, idle, reset and measurement error.
    double p = 0.001;
    /// The basis of the stored qubits: "X" or "Z".
    std::string basis = "Z";
};

/*!
 * \brief A Stim circuit. It never changes, and copies are cheap.
 *
 * Bad input throws std::invalid_argument.
 */
class QEC_API circuit {
public:
    static circuit from_file(const std::string& path);
    static circuit from_text(const std::string& text);

    /// A memory experiment: "surface", "repetition", "color", "bb72", "bb144" or "bb288".
    static circuit builtin(const std::string& code, const builtin_circuit_options& options = {});

    size_t num_measurements() const;
    size_t num_sweep_bits() const;
    size_t num_detectors() const;
    size_t num_observables() const;

    /// The measurements in each round. A round ends where a detector follows a measurement.
    std::vector<size_t> round_sizes() const;

    /// The circuit in Stim's format.
    std::string text() const;

private:
    friend struct circuit_data;
    explicit circuit(std::shared_ptr<const struct circuit_data> data);

    std::shared_ptr<const struct circuit_data> d_data;
};

} // namespace gr::qec
