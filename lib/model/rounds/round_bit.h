// The address of a detector or an observable in a model that is cut into rounds.

#pragma once

#include <compare>
#include <cstdint>

namespace gr::qec {

/// Names a detector by its round and its bit within that round, or names an observable. They sort
/// by round and then by bit, so observables come after all detectors.
struct round_bit {
    /// This value of `round` marks an observable, whose index is then `bit`.
    static constexpr uint32_t observable = UINT32_MAX;

    /// The round, counted from an origin that the holder defines, such as an error's first round or
    /// the start of a window.
    uint32_t round;
    uint32_t bit;

    bool operator==(const round_bit&) const = default;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 flags a 0 that the compiler wrote
    std::strong_ordering operator<=>(const round_bit&) const = default;
};

} // namespace gr::qec
