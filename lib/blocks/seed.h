#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace gr::qec {

inline uint64_t seed_or_random(std::optional<uint64_t> seed) {
    std::random_device entropy;
    return seed ? *seed : std::uniform_int_distribution<uint64_t>(0, INT64_MAX)(entropy);
}

} // namespace gr::qec
