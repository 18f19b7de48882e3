#pragma once

// The control flow of Relay-BP (Müller et al., arXiv:2506.01779) for a team of threads that decodes
// one shot: it runs the legs, keeps the lightest solution and writes the shot's outputs. The
// reference and the single-precision implementations share it, and supply the message passing.
//
// Invariant: the prediction is that of the lightest solution so far. Until there is one, it is that
// of the first leg's last decision.

#include "decode/bp/problem.h"
#include "decode/common/teams.h"

namespace gr::qec::decode::bp {

/// Decodes one shot. `Team` is one of those in decode/common/teams.h.
///
/// `Messages` holds the shot's messages and marginals. The whole team makes each of these calls,
/// and all but the last end with a barrier:
/// - `bool load_syndrome(detectors)` takes the shot, and returns whether any check is unsatisfied.
/// - `start_leg(member, leg)` resets the messages to the priors, and in leg 0 the marginals too.
/// - `iterate(alpha)` updates all checks, with that min-sum scaling, and then all columns.
/// - `bool is_satisfied()` says whether the columns with marginals of 0 or less give the syndrome.
/// - `for_each_marginal(visit)` calls `visit(column, marginal)` for this thread's columns.
/// - If `has_ranking` is true, `ranking_of(column, num_iterations)` is written in place of the
///   marginal for a shot that is given up.
template <class Team, class Messages>
class leg_runner {
public:
    /// `shot_llrs` are the shot's llrs_of_shot(), which `messages` must have too.
    QEC_HOST_DEVICE leg_runner(Team team, Messages messages, const problem_view& problem,
                               const batch& shots, size_t shot, const double* shot_llrs)
        : d_team(team), d_messages(messages), d_problem(problem), d_shots(shots), d_shot(shot),
          d_shot_llrs(shot_llrs) {}

    /// Decodes the shot and writes its outputs. Returns false if the stop flag interrupted it.
    QEC_HOST_DEVICE bool decode() {
        const uint8_t* detectors =
            d_shots.detectors + d_shot * d_problem.syndrome_map.detector_bytes;
        predict(false);
        if (!d_messages.load_syndrome(detectors)) {
            if (wants_marginals(d_shots, shot_status::solved))
                d_messages.start_leg(d_shots.chain, 0);
            return finish(shot_status::solved);
        }
        uint32_t num_converged = 0;
        for (uint32_t leg = 0;; ++leg) {
            const bool converged = run_leg(leg);
            if (d_stopped)
                return false;
            if (converged) {
                const int64_t weight = chosen_weight();
                if (num_converged++ == 0 || weight < d_best_weight) {
                    d_best_weight = weight;
                    predict(true);
                }
            } else if (leg == 0) {
                if (d_team.any(d_problem.syndrome_map.breaks_a_rule(detectors, d_team.rank(),
                                                                    d_team.size())))
                    return finish(shot_status::unexplained);
                predict(true);
            }
            if (num_converged >= d_problem.legs.solutions_needed_after(leg))
                return finish(num_converged > 0 ? shot_status::solved : shot_status::gave_up);
        }
    }

private:
    /// Runs one leg, and returns whether it converged. It sets `d_stopped` if it is interrupted.
    QEC_HOST_DEVICE bool run_leg(uint32_t leg) {
        d_messages.start_leg(d_shots.chain, leg);
        const uint32_t num_iterations = d_problem.legs.iterations_of(leg);
        const bool breaks_ties = d_shot_llrs != nullptr && d_problem.breaks_ties && would_stall();
        for (uint32_t iteration = 0; iteration < num_iterations; ++iteration) {
            d_messages.iterate(breaks_ties ? tie_breaking_alpha : d_problem.alpha(iteration));
            ++d_iterations;
            d_stopped =
                d_team.should_stop(d_shots.stop, d_iterations, d_problem.iterations_per_stop_check);
            if (d_stopped)
                break;
            const bool is_tested = (iteration + 1) % d_problem.iterations_per_test == 0 ||
                                   iteration + 1 == num_iterations;
            if (is_tested && d_messages.is_satisfied())
                return true;
        }
        return false;
    }

    /// Returns whether at least half of the possible columns share one of the shot's priors. Only
    /// those of a few errors are tried, which seldom misses one that is so common.
    QEC_HOST_DEVICE bool would_stall() const {
        constexpr uint32_t num_tried = 8;
        for (uint32_t at = 0; at < num_tried; ++at) {
            const double common = d_shot_llrs[uint64_t{d_problem.num_errors} * at / num_tried];
            int64_t majority = 0;
            d_messages.for_each_marginal([&](uint32_t column, auto /*marginal*/) {
                const double llr = d_shot_llrs[d_problem.errors[column]];
                majority += llr == HUGE_VAL ? 0 : llr == common ? 1 : -1;
            });
            majority = d_team.sum(majority);
            d_team.sync();
            if (majority >= 0)
                return true;
        }
        return false;
    }

    /// The total weight of the chosen errors, in units of `weight_unit`.
    QEC_HOST_DEVICE int64_t chosen_weight() const {
        int64_t weight = 0;
        d_messages.for_each_marginal([&](uint32_t column, auto marginal) {
            weight += marginal <= 0 ? d_problem.weight_of(column, d_shot_llrs) : 0;
        });
        return d_team.sum(weight);
    }

    /// Writes the shot's observables: the model's deterministic flips and, with `with_errors`,
    /// those of the chosen errors.
    QEC_HOST_DEVICE void predict(bool with_errors) const {
        if (d_shots.observables == nullptr)
            return;
        const syndrome_map& map = d_problem.syndrome_map;
        uint8_t* prediction = d_shots.observables + d_shot * map.observable_bytes;
        for_each_index(d_team, map.observable_bytes, [&](uint32_t byte) {
            prediction[byte] = map.deterministic_observables[byte];
        });
        d_team.sync();
        const util::csr_view flips = d_problem.observables;
        if (with_errors)
            d_messages.for_each_marginal([&](uint32_t column, auto marginal) {
                if (marginal <= 0)
                    for (uint32_t at = flips.begin(column); at < flips.end(column); ++at)
                        util::atomic_flip_bit(prediction, flips.entries[at]);
            });
    }

    /// Writes the shot's other outputs, and returns true.
    QEC_HOST_DEVICE bool finish(shot_status status) const {
        if (d_team.rank() == 0)
            write_result(d_shots, d_shot, status, static_cast<double>(d_best_weight) * weight_unit,
                         d_iterations);
        if (wants_marginals(d_shots, status))
            d_messages.for_each_marginal([&](uint32_t column, auto marginal) {
                if constexpr (Messages::has_ranking)
                    if (status == shot_status::gave_up)
                        marginal = d_messages.ranking_of(column, d_iterations);
                d_shots.marginals[d_problem.marginal_index(d_shot, column)] =
                    static_cast<float>(marginal);
            });
        return true;
    }

    Team d_team;
    Messages d_messages;
    const problem_view& d_problem;
    const batch& d_shots;
    size_t d_shot;
    const double* d_shot_llrs;

    /// The weight of the lightest solution so far.
    int64_t d_best_weight = 0;
    /// The iterations of all legs so far.
    uint32_t d_iterations = 0;
    bool d_stopped = false;
};

} // namespace gr::qec::decode::bp
