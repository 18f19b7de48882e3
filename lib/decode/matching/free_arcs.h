#pragma once

// This file is a shortcut for a host thread that grows a region through the matching graph. An arc
// is an edge as one of its nodes sees it. A warp looks along all of a node's arcs at once. A host
// thread takes them in turn, and often mispredicts its branches. But most arcs lead to a node that
// no region has claimed, and of those only the two lightest matter. A loop without branches finds
// those two.

#include "decode/matching/graph_view.h"

#include <algorithm>
#include <bit>

namespace gr::qec::decode::matching {

/// A node's free arcs, which lead to unclaimed nodes that its region has yet to reach. An arc's
/// delay is the time until the region reaches its far end.
class free_arcs {
public:
    /// Looks along the arcs of a claimed node, past which its region extends by `depth`.
    template <class Weights, class HasClaim>
    free_arcs(const graph_view& graph, const Weights& weights, uint32_t node, int32_t depth,
              HasClaim has_claim)
        : d_begin(graph.first_arcs[node]) {
        const uint32_t count = std::min(graph.first_arcs[node + 1] - d_begin, max_arcs);
        for (uint32_t index = d_begin + count; index-- > d_begin;) {
            const arc along = graph.arcs[index];
            const auto delay = static_cast<uint32_t>(weights[along.edge] - depth);
            // The node itself stands in for the boundary, which is not free either.
            const bool is_claimed = has_claim(along.to == boundary_node ? node : along.to);
            const uint64_t is_free = uint64_t{!is_claimed} & uint64_t{delay != 0};
            const uint64_t key = (uint64_t{delay} << 32 | index) | (is_free - 1);
            d_mask = 2 * d_mask + is_free;
            d_second_key = std::min(d_second_key, std::max(d_first_key, key));
            d_first_key = std::min(d_first_key, key);
        }
    }

    bool empty() const { return d_mask == 0; }
    /// Returns the index of the free arc with the least delay, or the lowest index of a tie.
    uint32_t first_index() const { return static_cast<uint32_t>(d_first_key); }
    /// These return the least delay and the second least, or UINT32_MAX if there is no such arc.
    uint32_t first_delay() const { return d_first_key >> 32; }
    uint32_t second_delay() const { return d_second_key >> 32; }

    /// Returns the lowest index, from `index` on, that does not belong to a free arc.
    uint32_t skip(uint32_t index) const {
        return index + std::countr_one(d_mask >> std::min(index - d_begin, max_arcs));
    }

private:
    /// Only this many of a node's arcs can count as free, so the mask's highest bit is always 0.
    static constexpr uint32_t max_arcs = 63;

    /// The index of the node's first arc.
    const uint32_t d_begin;
    /// Bit k is set if the arc with the index `d_begin + k` is free.
    uint64_t d_mask = 0;
    /// The two least keys. A free arc's key has its delay in the high half and its index in the low
    /// half, and any other arc's has all bits set.
    uint64_t d_first_key = UINT64_MAX;
    uint64_t d_second_key = UINT64_MAX;
};

} // namespace gr::qec::decode::matching
