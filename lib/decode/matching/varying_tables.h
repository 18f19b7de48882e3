#pragma once

// Builds the tables for matching under the priors that each shot brings.

#include "decode/common/merged_priors_tables.h"
#include "decode/matching/varying_weights.h"

namespace gr::qec::decode::matching {

/// The range of the edges' weights over all shots, and the scale that keeps every sum in 32 bits.
struct varying_range {
    /// In any shot, a region's radius and one more edge are together no longer than this.
    static constexpr double max_radius = 0x1p30;

    /// `edges` are those of the model's matching graph.
    varying_range(const error_model& model, const error_mechanisms& edges);

    /// The weight, ln((1 - p) / p), of an edge of probability 0. Every other edge is lighter.
    double impossible_weight;
    /// The integer that stands for a weight of 1.
    double scale;
};

/// Returns the tables of a model that has varying errors, in the arena's memory.
varying_view upload_varying(const error_model& model, merge_rule rule, bool is_correlated,
                            const varying_range& range, gpu::arena& into);

} // namespace gr::qec::decode::matching
