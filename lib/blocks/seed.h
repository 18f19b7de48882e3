// Chooses the seed of a block that draws random numbers.

#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace gr::qec {

/// Returns the user's seed if there is one, and otherwise a random seed below 2^63.
inline uint64_t seed_or_random(std::optional<uint64_t> seed) {
    std::random_device entropy;
    return seed ? *seed : std::uniform_int_distribution<uint64_t>(0, INT64_MAX)(entropy);
}

} // namespace gr::qec
