#pragma once

// One iteration of min-sum belief propagation, with a shot in each SIMD lane. It is compiled for
// several instruction sets, and chosen at run time.

#include "decode/bp/simd/lane_state.h"

namespace gr::qec::decode::bp::simd {

/// The code for one instruction set.
struct sweeper {
    /// The name of the instruction set, for people to read.
    const char* instructions;
    size_t num_lanes;
    /// Runs one iteration in every lane. Returns the lanes whose decision gives their syndrome.
    lane_set (*sweep)(const layout& graph, lane_state& state);
};

/// The version with the widest vectors that this CPU runs.
sweeper best_sweeper();

} // namespace gr::qec::decode::bp::simd
