#pragma once

#include <compare>
#include <cstdint>

namespace gr::qec {

/// A detector, by its bit in a round that is counted from some other. Or an observable.
struct place {
    static constexpr uint32_t observable = UINT32_MAX;

    uint32_t round;
    uint32_t bit;

    bool operator==(const place&) const = default;
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 flags a 0 that the compiler wrote
    std::strong_ordering operator<=>(const place&) const = default;
};

} // namespace gr::qec
