#pragma once

// A model as belief propagation and ordered-statistics decoding see it: a check matrix with a
// weight for each column. A check is a detector, and a column is an error that flips some check.

#include "decode/common/shot_priors.h"
#include "decode/common/syndrome_map.h"

#include <gnuradio/qec/decode/parameter_set.h>
#include <gnuradio/qec/model/model.h>

#include <cmath>
#include <optional>

namespace gr::qec::decode {

/// Weights are summed as integers in these units, so that the order of a sum cannot change which
/// solution is the lightest.
inline constexpr double weight_unit = 0x1p-24;

/// An error of probability 0 has this weight, which is more than that of any solution without one.
inline constexpr double impossible_weight = 0x1p22;

/// What a kernel sees of a tanner_graph. The matrix itself is left to each kernel's own layout.
struct tanner_view {
    /// Says how to read the checks from a shot.
    decode::syndrome_map syndrome_map;
    /// The number of errors in the model, which is the length of a shot's row of marginals.
    uint32_t num_errors;
    /// Each column's index among the model's errors.
    const uint32_t* errors;
    /// Each column's weight, in units of `weight_unit`.
    const int64_t* weights;
    /// The observables that each column flips.
    util::csr_view observables;

    /// A column's weight in units of `weight_unit`, in a shot with those llrs_of_shot().
    QEC_HOST_DEVICE int64_t weight_of(uint32_t column, const double* shot_llrs) const {
        return shot_llrs != nullptr
                   ? llr_in_units(shot_llrs[errors[column]], impossible_weight, weight_unit)
                   : weights[column];
    }

    /// The entry of a batch's `marginals` for that shot and column.
    QEC_HOST_DEVICE size_t marginal_index(size_t shot, uint32_t column) const {
        return shot * num_errors + errors[column];
    }
};

/// The graph in the host's memory.
struct tanner_graph {
    /// The checks of each column.
    util::csr_matrix checks;
    syndrome_map_tables syndrome_map;
    uint32_t num_errors;
    /// Each column's index among the model's errors.
    std::vector<uint32_t> errors;
    /// Each column's prior log-likelihood ratio, ln((1 - p) / p).
    std::vector<double> prior_llrs;
    /// The observables that each column flips.
    util::csr_matrix observables;
    /// Whether each shot brings its own priors, so that `prior_llrs` are only nominal.
    bool has_varying_priors = false;

    /// Returns the number of ones in the check matrix.
    size_t num_edges() const { return checks.entries.size(); }
    /// Returns the column's prior as an integer, in units of `weight_unit`.
    int64_t weight_of(uint32_t column) const {
        return std::llround(prior_llrs[column] / weight_unit);
    }
    /// Copies all but the check matrix into the arena, and returns a view of the copies.
    tanner_view upload(gpu::arena& into) const;
};

/// The model's graph, after those of `basis`, `error_rate` and `error_rate_vec` that are given.
tanner_graph tanner_graph_of(const model& source, const parameter_set& parameters);

/// The graph of a model with one error and one detector, for checking parameters without a model.
tanner_graph smallest_tanner_graph();

} // namespace gr::qec::decode
