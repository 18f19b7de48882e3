#pragma once

// The SIMD implementation of Relay-BP (Müller et al., arXiv:2506.01779): min-sum in single
// precision on the host, with a shot in each lane of a vector register. This file has the graph as
// that implementation reads it.
//
// Layout: no message is stored, so that the state of 16 shots stays in a core's cache. A check
// keeps its two smallest magnitudes and the column of the smallest, and an edge keeps a sign bit.
// An iteration is one sweep over the columns, which rebuilds the messages from those and gathers
// the same for the next iteration.
//
// Invariants:
// - Each column's sums are in the order of the reference implementation, so the results have the
//   same bits.
// - Each lane has its own shot, leg and iteration, and no lane's values depend on another's.

#include "decode/bp/problem.h"

namespace gr::qec::decode::bp::simd {

/// Neighbouring positions whose columns have the same degree.
struct column_run {
    uint32_t degree;
    uint32_t num_positions;
};

/// The two smallest magnitudes at a check when all its messages are priors, as at the start of a
/// leg.
struct initial_minima {
    float min1;
    float min2;
    /// The position of the column that sent `min1`. It is a float, as it is in the vectors.
    float min1_position = 0;
};

/// The columns in the order of a sweep. A position is an index in that order.
struct layout {
    explicit layout(const problem& problem);

    /// The column at each position.
    std::vector<uint32_t> columns;
    /// The prior log-likelihood ratio at each position. None is negative.
    std::vector<float> prior_llrs;
    std::vector<column_run> runs;
    /// The check of each edge, position by position.
    std::vector<uint32_t> edges;
    /// The state of each check at the start of a leg.
    std::vector<initial_minima> initial_checks;
    /// The largest number of checks that a column has.
    uint32_t max_degree = 0;
    /// The magnitude at which messages and marginals are clipped.
    float limit;
    /// The memory strength of the first leg.
    float gamma0;
};

} // namespace gr::qec::decode::bp::simd
