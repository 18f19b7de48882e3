// The limits on the size of circuits, models and shots. Input past a limit is refused with a
// message before it can exhaust memory or overflow an index. docs/limits.md lists them for users.

#pragma once

#include <cstdint>
#include <string_view>

namespace gr::qec {

/// An upper limit on one count of an input.
struct limit {
    /// The largest count that is accepted.
    uint64_t max;
    /// What is counted, in the plural, for the message.
    std::string_view unit;

    /// Throws std::invalid_argument if `count` is past the limit. `source` names the input in the
    /// message. A count of UINT64_MAX stands for one that overflowed.
    void check(uint64_t count, std::string_view source) const;
};

namespace limits {

inline constexpr limit detectors{1ULL << 24, "detectors"};
inline constexpr limit observables{1ULL << 16, "observables"};
inline constexpr limit errors{1ULL << 27, "errors"};
/// This keeps every index into a model's tables within 32 bits.
inline constexpr limit model_size{1ULL << 30, "instructions and targets once unrolled"};
inline constexpr limit qubits{1ULL << 20, "qubits"};
inline constexpr limit measurements{1ULL << 26, "measurements"};
inline constexpr limit sweep_bits{1ULL << 20, "sweep bits"};
inline constexpr limit circuit_size{1ULL << 31, "instructions and targets once unrolled"};
/// Stim's noiseless reference run holds a tableau, whose size grows with the square of this.
inline constexpr limit tableau_qubits{1ULL << 15, "qubits in a circuit that converts measurements"};
inline constexpr limit round_kinds{4096, "rounds that differ from one another"};
inline constexpr limit nesting{64, "nested repeat blocks"};
inline constexpr limit shot_bits{1ULL << 27, "bits in a shot"};

} // namespace limits

/// Throws std::invalid_argument if a tableau of that many qubits is past its limit, or there is not
/// enough memory for it.
void check_tableau_size(uint64_t num_qubits, std::string_view source);

/// Throws std::invalid_argument if there is not enough memory for a model of that unrolled size.
/// `num_steps` counts its instructions and targets.
void check_memory_to_unroll(uint64_t num_detectors, uint64_t num_errors, uint64_t num_steps,
                            std::string_view source);

} // namespace gr::qec
