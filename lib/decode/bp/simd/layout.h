#pragma once

#include "decode/bp/problem.h"

// Min-sum in single precision on the host, with a shot in each lane of a vector register.
//
// No message is stored, so that the state of 16 shots stays in a core's cache. A check keeps its
// two smallest magnitudes and the column of the smallest, and an edge keeps a sign bit. One sweep
// over the columns rebuilds the messages from those, and gathers the same for the next iteration.
// Each column's sums are in plain_decoder's order, so the results have the same bits.

namespace gr::qec::decode::bp::simd {

/// Neighbouring places whose columns have one degree.
struct column_run {
    uint32_t degree;
    uint32_t num_places;
};

/// What a check has gathered when all its messages are priors, as at the start of a leg.
struct opening_check {
    float least;
    float second;
    /// Places are floats in the vectors.
    float least_place = 0;
};

/// The columns in the order of a sweep. A place is a position in that order.
struct layout {
    explicit layout(const problem& problem);

    std::vector<uint32_t> columns;
    /// None is negative.
    std::vector<float> priors;
    std::vector<column_run> runs;
    /// Each edge's check, place by place.
    std::vector<uint32_t> edges;
    std::vector<opening_check> openings;
    uint32_t most_degree = 0;
    float limit;
    float gamma0;
};

} // namespace gr::qec::decode::bp::simd
