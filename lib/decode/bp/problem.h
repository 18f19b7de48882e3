#pragma once

#include "decode/api/results.h"
#include "decode/bp/schedule.h"
#include "decode/common/tanner_graph.h"
#include "util/random.h"

#include <cmath>

namespace gr::qec::decode::bp {

/// What the kernel of every implementation sees.
struct problem_view : tanner_view {
    schedule legs;
    const float* given_gammas;
    /// Min-sum scaling for each iteration of a leg. The last one holds from then on.
    const float* alphas;
    uint32_t num_alphas;
    /// About every 4 ms on a GPU.
    uint32_t iterations_per_stop_check;

    /// The same for every shot, so that a result does not depend on the shots before it.
    QEC_HOST_DEVICE float gamma(uint32_t chain, uint32_t leg, uint32_t column) const {
        if (leg == 0 && legs.starts_with_gamma0)
            return legs.gamma0;
        if (legs.num_gamma_rows > 0)
            return given_gammas[(size_t{chain} * legs.last_leg + leg) % legs.num_gamma_rows *
                                    legs.gamma_row_length +
                                errors[column]];
        const float draw =
            util::unit_float(util::random_bits(legs.seed, errors[column], leg, chain).first);
        return fmaf(draw, legs.gamma_span, legs.gamma_low);
    }

    /// `iteration` counts from 0.
    QEC_HOST_DEVICE float alpha(uint32_t iteration) const {
        return alphas[iteration < num_alphas ? iteration : num_alphas - 1];
    }
};

/// The graph and all that the parameters say, in the host's memory.
struct problem : tanner_graph {
    explicit problem(tanner_graph graph) : tanner_graph(std::move(graph)) {
        legs.gamma_row_length = num_errors;
    }

    schedule legs{};
    std::vector<float> given_gammas;
    std::vector<float> alphas;
    /// The bound on priors, messages and marginals.
    float limit = 0;
    /// Otherwise it is min-sum.
    bool is_sum_product = false;
    /// Convergence is tested this often, and at the end of a leg.
    uint32_t iterations_per_test = 1;
    /// Relays that differ in their memory strengths, and race.
    uint32_t num_chains = 1;
    /// Whether a batch may ask for marginals.
    bool writes_marginals = false;

    problem_view upload(gpu::arena& into) const;
};

} // namespace gr::qec::decode::bp
