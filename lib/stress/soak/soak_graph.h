// This file declares the flowgraphs that the stream soak runs. That is a long stress test, in which
// a checker is a sink that compares every item with the value that it should have.

#pragma once

#include "stress/soak/soak_blocks.h"

#include <gnuradio/top_block.h>

namespace gr::qec::stress {

/// A flowgraph with one endless source, in which every path ends at a checker. It has not been
/// started.
struct soak_graph {
    /// The name by which an error message identifies the flowgraph.
    std::string name;
    top_block_sptr flowgraph;
    std::vector<std::shared_ptr<checker>> checkers;
    /// The number of items in a ring buffer of the size that the flowgraph requests.
    uint64_t lap_items;
};

/// Builds `branches` chains of `chain` multipliers each, from one source into one adder. Checkers
/// read the source, the middle of the first chain, and the sum.
soak_graph long_graph(const stream_options& stream, uint64_t seed, size_t chain, size_t branches);

/// Builds a flowgraph of a few slow blocks with the smallest ring buffers. The first few of every
/// 25 values of `number` each target one kind of race. The other flowgraphs are drawn at random
/// from `seed` and `number`.
soak_graph short_graph(const std::string& device, uint64_t seed, uint64_t number);

} // namespace gr::qec::stress
