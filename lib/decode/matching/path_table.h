#pragma once

#include "decode/matching/paths.h"
#include "gpu/arena.h"

namespace gr::qec::decode::matching {

struct graph_edge {
    uint32_t one;
    /// May be `boundary_node`.
    uint32_t other;
    /// Even.
    uint32_t weight;
};

struct path_table {
    /// Holds every path that a lightest matching may need, or if those take more than
    /// `most_bytes`, the ones within a radius. `flips` has a row for each edge.
    path_table(uint32_t num_detectors, std::vector<graph_edge> edges, const util::csr_matrix& flips,
               size_t most_bytes, size_t num_threads, gpu::device& device, gpu::arena& into);

    /// For each detector. Nodes that are connected are numbered together, in the detectors' order.
    std::vector<uint32_t> nodes;
    paths_view view{};
    size_t num_bytes = 0;
};

} // namespace gr::qec::decode::matching
