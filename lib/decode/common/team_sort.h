#pragma once

// Sorts an array with a team of threads, which is one of those in teams.h.

#include "decode/common/teams.h"

#include <algorithm>

namespace gr::qec::decode {

/// Sorts the keys into rising order. It begins and ends with a barrier.
template <class Team>
QEC_HOST_DEVICE void team_sort(const Team& team, uint64_t* keys, uint32_t count) {
    if constexpr (std::is_base_of_v<one_thread, Team>) {
        std::sort(keys, keys + count);
    } else {
        // This is a bitonic network whose comparisons all point one way, so it needs no padding.
        for (uint32_t half = 1; half < count; half *= 2) {
            for (uint32_t distance = half; distance > 0; distance /= 2) {
                team.sync();
                for (uint32_t pair = team.rank();; pair += team.size()) {
                    const uint32_t low = 2 * pair - (pair & (distance - 1));
                    const uint32_t high = low ^ (distance == half ? 2 * half - 1 : distance);
                    if (low >= count)
                        break;
                    if (high < count && keys[high] < keys[low]) {
                        const uint64_t moved = keys[low];
                        keys[low] = keys[high];
                        keys[high] = moved;
                    }
                }
            }
        }
        team.sync();
    }
}

} // namespace gr::qec::decode
