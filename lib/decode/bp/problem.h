#pragma once

// A belief propagation (BP) problem: the Tanner graph of a model, and everything that the decoder's
// parameters say. All four implementations of BP take one (see relay_bp.h). A check is a detector,
// a column is an error, and an edge joins a column to a check that it flips.

#include "decode/api/results.h"
#include "decode/bp/schedule.h"
#include "decode/common/tanner_graph.h"
#include "util/random.h"

#include <cmath>

namespace gr::qec::decode::bp {

/// Unscaled min-sum without memory stalls if at least half of the columns share one prior. Its
/// messages are then multiples of few values, so they tie and cancel. This scaling prevents that.
inline constexpr float tie_breaking_alpha = 1 - 0x1p-10F;

/// The tables and parameters that every implementation's kernel needs, as pointers into the
/// device's memory. Each implementation adds the check matrix in a layout of its own.
struct problem_view : tanner_view {
    schedule legs;
    /// The memory strengths that the user gave, in `legs.num_gamma_rows` rows.
    const float* explicit_gammas;
    /// The min-sum scaling factor for each iteration of a leg. The last one holds from then on.
    const float* alphas;
    uint32_t num_alphas;
    /// The iterations between two reads of the stop flag, which take about 4 ms on a GPU.
    uint32_t iterations_per_stop_check;
    /// Convergence is tested once in this many iterations, and at the end of a leg.
    uint32_t iterations_per_test;
    /// Whether a shot on whose own priors min-sum would stall is scaled by `tie_breaking_alpha`.
    bool breaks_ties;

    /// The memory strength of a column in that leg of that ensemble member. It is the same for
    /// every shot, so that a result does not depend on the shots before it.
    QEC_HOST_DEVICE float gamma(uint32_t member, uint32_t leg, uint32_t column) const {
        if (leg == 0 && legs.starts_with_gamma0)
            return legs.gamma0;
        if (legs.num_gamma_rows > 0)
            return explicit_gammas[(size_t{member} * legs.last_leg + leg) % legs.num_gamma_rows *
                                       legs.gamma_row_length +
                                   errors[column]];
        const float draw =
            util::unit_float(util::random_bits(legs.seed, errors[column], leg, member).first);
        return fmaf(draw, legs.gamma_span, legs.gamma_low);
    }

    /// The min-sum scaling factor for an iteration, which counts from 0 in each leg.
    QEC_HOST_DEVICE float alpha(uint32_t iteration) const {
        return alphas[iteration < num_alphas ? iteration : num_alphas - 1];
    }
};

/// What is written as the marginals of a shot that BP gives up on. OSD ranks the errors by those.
enum class ranking : uint8_t {
    /// The log-likelihood ratio after the last iteration.
    final_llr,
    /// The least log-likelihood ratio after any iteration.
    min_llr,
    /// The log-likelihood ratio of the mean of the posterior probabilities after all iterations.
    mean_posterior
};

/// The graph and all that the parameters say, in the host's memory.
struct problem : tanner_graph {
    explicit problem(tanner_graph graph) : tanner_graph(std::move(graph)) {
        legs.gamma_row_length = num_errors;
    }

    schedule legs{};
    /// The rows of `explicit_gammas`. If it is empty, the memory strengths are random.
    std::vector<float> explicit_gammas;
    /// The min-sum scaling factor for each iteration of a leg. The last one holds from then on.
    std::vector<float> alphas;
    /// The magnitude at which prior log-likelihood ratios, messages and marginals are clipped.
    float limit = 0;
    /// Whether checks use the sum-product rule. Otherwise they use min-sum.
    bool is_sum_product = false;
    /// Convergence is tested once in this many iterations, and at the end of a leg.
    uint32_t iterations_per_test = 1;
    /// The size of the ensemble, whose members differ in their memory strengths.
    uint32_t num_members = 1;
    /// Whether a batch may ask for marginals.
    bool writes_marginals = false;
    /// Whether the precision "auto" is single wherever that fits in a GPU's shared memory.
    bool prefers_single = false;
    /// Whether each check sees the new messages of the checks before it. Otherwise all checks are
    /// updated at once, which is the flooding schedule.
    bool is_layered = false;
    ranking ranks_by = ranking::final_llr;
    /// As in problem_view.
    bool breaks_ties = false;

    /// Whether it uses something that only the reference implementation has.
    bool needs_reference() const {
        return is_sum_product || is_layered || ranks_by != ranking::final_llr;
    }

    /// Copies the tables into the arena, which must outlive the result.
    problem_view upload(gpu::arena& into) const;
};

} // namespace gr::qec::decode::bp
