// The `num_shots` limit that the samplers and the shot file source share.

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace gr::qec {

/// Counts the items that a source has produced, and says how many more its limit allows. An item is
/// a shot, except in round_sampler, which counts rounds. The count carries over from run to run.
class shot_budget {
public:
    /// A `limit` of 0 means that there is no limit.
    explicit shot_budget(uint64_t limit) : d_limit(limit == 0 ? UINT64_MAX : limit) {}

    /// Returns how many of `num_requested` items may still be produced, which is 0 at the limit.
    size_t allowed(int num_requested) const {
        return std::min<uint64_t>(num_requested, d_limit - d_spent);
    }
    /// Returns the number of items that have been counted so far.
    uint64_t spent() const { return d_spent; }

    /// Counts `count` items as produced, and returns that number for work() to return.
    int spend(size_t count) {
        d_spent += count;
        return static_cast<int>(count);
    }

private:
    uint64_t d_limit;
    uint64_t d_spent = 0;
};

} // namespace gr::qec
