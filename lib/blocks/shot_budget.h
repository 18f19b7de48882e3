#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace gr::qec {

/// Counts a source's shots towards its limit, where 0 is no limit.
class shot_budget {
public:
    explicit shot_budget(uint64_t limit) : d_limit(limit == 0 ? UINT64_MAX : limit) {}

    size_t allowed(int num_requested) const {
        return std::min<uint64_t>(num_requested, d_limit - d_spent);
    }
    uint64_t spent() const { return d_spent; }

    /// Returns what work() returns for that many shots.
    int spend(size_t count) {
        d_spent += count;
        return static_cast<int>(count);
    }

private:
    uint64_t d_limit;
    uint64_t d_spent = 0;
};

} // namespace gr::qec
