#pragma once

#include "decode/bp/simd/lane_state.h"

namespace gr::qec::decode::bp::simd {

struct sweeper {
    const char* instructions;
    size_t num_lanes;
    /// One iteration in every lane. Returns the lanes whose decision gives their syndrome.
    lane_set (*sweep)(const layout& graph, lane_state& state);
};

/// The widest that this CPU runs.
sweeper best_sweeper();

} // namespace gr::qec::decode::bp::simd
