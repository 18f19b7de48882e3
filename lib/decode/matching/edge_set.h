#pragma once

// A set of the matching graph's edges that belongs to one warp.

#include "decode/common/team_atomics.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::matching {

/// Stands for no edge or no error.
constexpr uint32_t absent = UINT32_MAX;

/// A view of a bit for each edge, in scratch memory.
struct edge_set {
    uint32_t* words;
    uint32_t num_words;

    /// These three test, add and toggle an edge. Each lane may call them by itself.
    QEC_HOST_DEVICE bool has(uint32_t edge) const {
        return (words[edge / 32] >> edge % 32 & 1) != 0;
    }
    QEC_HOST_DEVICE void add(uint32_t edge) const { team_or(words[edge / 32], 1U << edge % 32); }
    QEC_HOST_DEVICE void flip(uint32_t edge) const { team_xor(words[edge / 32], 1U << edge % 32); }

    /// Calls `body` with the index of each word, spread over the lanes, between two barriers. All
    /// lanes must call this and the functions below together.
    template <class Lanes, class Body>
    QEC_HOST_DEVICE void for_each_word(Body body) const {
        Lanes::sync();
        QEC_KEEP_LOOP
        for (uint32_t word = Lanes::rank(); word < num_words; word += Lanes::size)
            body(word);
        Lanes::sync();
    }

    template <class Lanes>
    QEC_HOST_DEVICE void clear() const {
        for_each_word<Lanes>([&](uint32_t word) { words[word] = 0; });
    }

    /// Has some lane call `visit` with each edge of the set.
    template <class Lanes, class Visit>
    QEC_HOST_DEVICE void for_each(Visit visit) const {
        for_each_word<Lanes>([&](uint32_t word) {
            QEC_KEEP_LOOP
            for (uint32_t bits = words[word]; bits != 0; bits &= bits - 1)
                visit(32 * word + gpu::lowest_set_bit(bits));
        });
    }
};

} // namespace gr::qec::decode::matching
