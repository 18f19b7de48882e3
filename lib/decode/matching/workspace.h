#pragma once

// The scratch memory in which one warp matches a shot. It has two parts. The small one is read most
// often, and on a GPU it is in shared memory if it fits. The large one is in the device's memory.
// The local search is the matcher that needs no table of distances: it grows a region around each
// detection event, through the graph. A forest is the state of the blossom algorithm for one shot.
// A discount is what correlated matching takes off an edge's weight for its second matching.

#include "decode/matching/assembly.h"
#include "decode/matching/local_search.h"

namespace gr::qec::decode::matching {

/// The capacities of a workspace, and the offset of each array in its part.
struct workspace_layout {
    /// The most detection events and queue entries that the local search can have.
    uint32_t max_vertices;
    uint32_t max_entries;
    /// The most errors of several components that can be candidates when matched edges are
    /// assembled into whole errors.
    uint32_t max_offers;

    /// The words in a set of edges. It is 0 if the workspace has no such sets.
    uint32_t edge_set_words;

    /// The small part starts with the prediction.
    uint32_t flags;
    uint32_t edge_sets;
    uint32_t small_bytes;

    /// The large part starts with the local search's forest.
    size_t work_list;
    size_t claims;
    size_t entries;
    size_t times;
    size_t discounts;
    size_t offers;
    size_t shot_weights;
    size_t large_bytes;

    QEC_HOST_DEVICE size_t total_bytes() const { return large_bytes + small_bytes; }
};

/// A view of one workspace. Its discounts must be all zeros, and the rest need not be initialised.
struct workspace {
    const workspace_layout& layout;
    uint8_t* small;
    uint8_t* large;

    /// Returns a workspace whose two parts are in one block of `layout.total_bytes()`.
    QEC_HOST_DEVICE static workspace in(const workspace_layout& layout, uint8_t* memory) {
        return {layout, memory + layout.large_bytes, memory};
    }

    QEC_HOST_DEVICE uint8_t* prediction() const { return small; }
    QEC_HOST_DEVICE node_flags* flags() const { return array_at<node_flags>(small + layout.flags); }

    /// Returns the arrays that the local search works in.
    QEC_HOST_DEVICE search_memory for_search() const {
        return {layout.max_vertices,
                large,
                array_at<uint32_t>(large + layout.work_list),
                {flags(), array_at<claim>(large + layout.claims), layout.max_entries,
                 array_at<flood_entry>(large + layout.entries),
                 array_at<uint32_t>(large + layout.times)}};
    }

    /// One of the three sets of edges that correlated matching needs.
    QEC_HOST_DEVICE edge_set edges(uint32_t index) const {
        return {array_at<uint32_t>(small + layout.edge_sets) +
                    size_t{index} * layout.edge_set_words,
                layout.edge_set_words};
    }

    QEC_HOST_DEVICE int32_t* discounts() const {
        return array_at<int32_t>(large + layout.discounts);
    }

    /// A weight for each edge, if the model's priors vary from shot to shot.
    QEC_HOST_DEVICE int32_t* shot_weights() const {
        return array_at<int32_t>(large + layout.shot_weights);
    }

    /// Returns the list of the whole errors that could take the place of matched edges.
    QEC_HOST_DEVICE offer_list offers() const {
        return {layout.max_offers, array_at<uint32_t>(large + layout.offers)};
    }

private:
    template <class T>
    QEC_HOST_DEVICE static T* array_at(uint8_t* address) {
        return reinterpret_cast<T*>(address);
    }
};

} // namespace gr::qec::decode::matching
