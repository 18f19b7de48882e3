// Checks the size of an input against its limits and against the memory that is available, and
// words the refusal.

#include "model/limits.h"

#include "util/resource_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace gr::qec {

void limit::check(uint64_t count, std::string_view source) const {
    if (count > max)
        throw std::invalid_argument(
            fmt::format("{} has {} {}; the limit is {}", source,
                        count == UINT64_MAX ? "too many" : fmt::to_string(count), unit, max));
}

/// Throws std::invalid_argument if a tableau of that many qubits is past its limit, or there is not
/// enough memory for it.
void check_tableau_size(uint64_t num_qubits, std::string_view source) {
    limits::tableau_qubits.check(num_qubits, source);
    // A tableau has four bits for each pair of qubits.
    util::check_memory(static_cast<double>(num_qubits * num_qubits) / 2,
                       fmt::format("simulating {}", source));
}

void check_memory_to_unroll(uint64_t num_detectors, uint64_t num_errors, uint64_t num_steps,
                            std::string_view source) {
    constexpr uint64_t bytes_per_error = 120;
    constexpr uint64_t bytes_per_step = 4;
    // Only a detector that is declared takes memory, for its coordinates, and that takes a step.
    constexpr uint64_t bytes_per_detector = 60;
    util::check_memory(static_cast<double>(bytes_per_error * num_errors +
                                           bytes_per_step * num_steps +
                                           bytes_per_detector * std::min(num_detectors, num_steps)),
                       fmt::format("{}, with {} errors once unrolled,", source, num_errors));
}

} // namespace gr::qec
