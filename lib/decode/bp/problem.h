#pragma once

#include "decode/common/syndrome_map.h"
#include "decode/bp/schedule.h"
#include "decode/osd/search.h"
#include "util/random.h"
#include <gnuradio/qec/decode/batch.h>

#include <gnuradio/qec/decode/parameters.h>

#include <cmath>
#include <optional>

namespace gr::qec::decode::bp {

/// Weights are summed as integers in these units, so that the order of a sum cannot change which
/// solution is lightest.
inline constexpr double weight_unit = 0x1p-24;

/// What every implementation's kernel sees. A column is an error that flips some check.
struct problem_view {
    syndrome_map frame;
    schedule legs;
    const uint32_t* errors; ///< Each column's number in the model
    const int64_t* weights;
    util::csr_view observables;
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

/// Writes all of a shot's results but its observables.
QEC_HOST_DEVICE inline void report(const batch& shots, size_t shot, shot_status status,
                                   int64_t weight, uint32_t iterations) {
    if (shots.status != nullptr)
        shots.status[shot] = static_cast<uint8_t>(status);
    if (shots.weight != nullptr)
        shots.weight[shot] =
            status == shot_status::solved ? static_cast<double>(weight) * weight_unit : HUGE_VAL;
    if (shots.iterations != nullptr)
        shots.iterations[shot] = iterations;
}

/// The host's copy of a problem.
struct problem {
    util::csr_matrix checks; ///< For each column
    syndrome_map_tables frame;
    schedule legs{};
    std::vector<uint32_t> errors;
    std::vector<double> priors;
    util::csr_matrix observables;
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
    /// For the shots that no leg solves.
    std::optional<osd::search> last_resort;

    size_t num_edges() const { return checks.entries.size(); }
    int64_t weight_of(uint32_t column) const { return std::llround(priors[column] / weight_unit); }
    problem_view upload(gpu::arena& into) const;
};

} // namespace gr::qec::decode::bp
