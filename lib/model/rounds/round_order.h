// Looks up which kind of round comes at each position of a shot, in host or device code. A kind of
// round is a set of rounds that have the same errors, which are stored once.

#pragma once

#include <gnuradio/qec/gpu/team.h>

#include <cstddef>
#include <cstdint>

namespace gr::qec {

/// The order of the kinds of round in a shot, as a view of three lists. A shot's rounds are the
/// head, then the period over and over, and then the tail. Each entry is an index into the model's
/// kinds.
struct round_order {
    const uint32_t* head;
    const uint32_t* period;
    const uint32_t* tail;
    size_t num_in_head;
    size_t num_in_period;
    size_t num_in_tail;

    /// Returns the kind of round number `round` in a shot of `length` rounds.
    QEC_HOST_DEVICE uint32_t kind_of(uint64_t round, uint64_t length) const {
        const uint64_t rounds_left = length - round;
        return round < num_in_head          ? head[round]
               : rounds_left <= num_in_tail ? tail[num_in_tail - rounds_left]
                                            : period[(round - num_in_head) % num_in_period];
    }
};

} // namespace gr::qec
