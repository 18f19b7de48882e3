#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstddef>
#include <cstdint>

namespace gr::qec {

/// A view of round_model's three lists, for either back end.
struct round_order {
    const uint32_t* head;
    const uint32_t* period;
    const uint32_t* tail;
    size_t num_in_head;
    size_t num_in_period;
    size_t num_in_tail;

    /// In a shot of `length` rounds.
    QEC_HOST_DEVICE uint32_t kind_of(uint64_t round, uint64_t length) const {
        const uint64_t left = length - round;
        return round < num_in_head   ? head[round]
               : left <= num_in_tail ? tail[num_in_tail - left]
                                     : period[(round - num_in_head) % num_in_period];
    }
};

} // namespace gr::qec
