#pragma once

// Builds the distance table, which holds the shortest paths that the blossom algorithm matches
// along.

#include "decode/matching/distance_table_view.h"
#include "gpu/arena.h"

namespace gr::qec::decode::matching {

/// An edge of the matching graph, between two detectors or from a detector to the boundary.
struct graph_edge {
    uint32_t one;
    /// The second end, which may be `boundary_node`.
    uint32_t other;
    /// The edge's integer weight. It is even, so that two regions always meet at an integer time.
    uint32_t weight;
};

/// The result of building the table. The arena owns the memory that `view` points to.
struct distance_table {
    /// Finds every path that a minimum-weight matching may need. If those take more than
    /// `max_bytes`, it keeps only the paths that are shorter than some cutoff. `flips` lists the
    /// observables of each edge.
    distance_table(uint32_t num_detectors, std::vector<graph_edge> edges,
                   const util::csr_matrix& flips, size_t max_bytes, size_t num_threads,
                   gpu::device& device, gpu::arena& into);

    /// For each detector, its node in the table. The nodes of a connected component are consecutive
    /// and in the detectors' order, which keeps the table's rows short.
    std::vector<uint32_t> nodes;
    distance_table_view view{};
    /// The size of the table's entries, which is the quantity that `max_bytes` limits.
    size_t num_bytes = 0;
};

} // namespace gr::qec::decode::matching
