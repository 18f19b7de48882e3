#pragma once

// Builds the distance table, which holds the shortest paths that the blossom algorithm matches
// along.

#include "decode/matching/distance_table_view.h"
#include "decode/matching/weighted_graph.h"

#include <optional>

namespace gr::qec::decode::matching {

/// A table in a device's memory, which the arena owns.
struct distance_table {
    distance_table_view view;
    /// The size of the table's entries.
    size_t num_bytes;
};

/// Finds every path that a minimum-weight matching may need, and copies them to the device. Returns
/// nothing if they would take more than `max_bytes`.
std::optional<distance_table> build_distance_table(const weighted_graph& graph, size_t max_bytes,
                                                   size_t num_threads, gpu::device& device,
                                                   gpu::arena& into);

} // namespace gr::qec::decode::matching
