#pragma once

#include "stress/soak/soak_blocks.h"

#include <gnuradio/top_block.h>

namespace gr::qec::stress {

/// A flowgraph of one endless source, in which every stream ends at a checker.
struct soak_graph {
    std::string name;
    top_block_sptr flowgraph;
    std::vector<std::shared_ptr<checker>> checkers;
    /// The items in a ring of the usual size.
    uint64_t lap_items;
};

/// Chains of multipliers from one source into an adder, with CPU readers on the way.
soak_graph long_graph(const stream_options& stream, uint64_t seed, size_t chain, size_t branches);

/// A few slow blocks on the smallest rings. The first graphs each aim at one kind of race, and the
/// others are drawn from the seed.
soak_graph short_graph(const std::string& device, uint64_t seed, uint64_t number);

} // namespace gr::qec::stress
