#pragma once

// The two steps that an ensemble runs itself, each with one warp for a shot: the screen before any
// member, and the pooling after each stage of members. Both write the outputs of a shot that
// leaves, and put any other shot on the next to-do list.

#include "decode/compose/ensemble_bound.h"
#include "decode/compose/synthesis.h"

namespace gr::qec::decode::ensemble {

/// Says which shots leave after a stage. A shot leaves if any one of the conditions holds. Weights
/// are sums of ln((1 - p) / p).
struct exit_rule {
    /// The best solution is at most this much heavier than the shot's lower bound.
    double max_excess = -1;
    /// At least `unanimous_votes` members have found a solution, and all chose the best class.
    /// Their solutions are on average at most `max_spread` heavier than the best, which shows that
    /// they found the shot easy.
    uint32_t unanimous_votes = UINT32_MAX;
    double max_spread = 0;
    /// At least `min_votes` members chose the best class, and each other class that is known is
    /// heavier by `min_gap` or more.
    uint32_t min_votes = UINT32_MAX;
    double min_gap = 0;
    /// The answer is the class whose weight is least, once this times its share of the votes is
    /// taken off. In a very noisy shot, the votes tell how many solutions a class has.
    double vote_bonus = 0;

    /// Returns the class that is the answer. The state must have a solution.
    QEC_HOST_DEVICE const class_best& answer_of(const shot_state& state) const {
        const int64_t per_vote = static_cast<int64_t>(vote_bonus / weight_unit) / state.num_votes;
        const auto score = [&](uint32_t index) {
            return state.classes[index].sums.weight - per_vote * state.classes[index].votes;
        };
        uint32_t best = 0;
        for (uint32_t index = 1; index < state.num_classes; ++index)
            best = score(index) < score(best) ? index : best;
        return state.classes[best];
    }

    /// Returns whether a shot in this state meets a condition for leaving. The state must have a
    /// solution.
    QEC_HOST_DEVICE bool lets_leave(const shot_state& state) const {
        const class_best& best = state.classes[0];
        const auto real = [](int64_t weight) { return static_cast<double>(weight) * weight_unit; };
        const bool has_gap = state.num_classes == 1 ||
                             real(state.classes[1].sums.weight - best.sums.weight) >= min_gap;
        const double spread = real(state.total_weight / state.num_votes - best.sums.weight);
        return real(best.sums.weight - state.lower_bound) <= max_excess ||
               (best.votes == state.num_votes && best.votes >= unanimous_votes &&
                spread <= max_spread) ||
               (best.votes >= min_votes && has_gap);
    }
};

/// What both steps work on.
struct step_context {
    /// The model under its own priors.
    model_view tables;
    /// The shots of this step are those on its to-do list.
    batch shots;
    /// The state of each shot of the batch, and the rows for the solutions that it keeps.
    shot_state* states;
    uint32_t* kept_rows;
    /// The next to-do list, whose length starts at 0.
    uint32_t* next_shots;
    uint32_t* next_count;
    /// Each warp, or each host thread, has `scratch_size` units of `scratch`.
    scratch_unit* scratch;
    size_t scratch_size;

    /// Saves the shot's state, and appends the shot to the next to-do list. One lane calls it.
    QEC_HOST_DEVICE void pass_on(size_t shot, const shot_state& state) const {
        states[shot] = state;
#ifdef __CUDA_ARCH__
        next_shots[atomicAdd(next_count, 1)] = shot;
#else
        next_shots[__atomic_fetch_add(next_count, 1, __ATOMIC_RELAXED)] = shot;
#endif
    }
};

/// One warp's scratch memory for both steps.
struct step_arrays {
    QEC_HOST_DEVICE step_arrays(const model_view& model, scratch_unit* scratch)
        : memory{scratch}, bound(model, memory), pieces(model, memory) {}

    scratch_carver memory;
    bound_arrays bound;
    synthesis_arrays pieces;
};

/// Answers the shots that no errors explain, and those whose lower bound comes with a solution.
struct screen_step : step_context {
    /// Handles the shot at that position of the to-do list, with that warp's scratch memory.
    template <class Lanes, bool MayVary = true>
    QEC_HOST_DEVICE void run(size_t warp, size_t position) const {
        const size_t shot = shot_to_do(shots, position);
        const model_view model = tables.for_shot<MayVary>(shots, shot);
        const uint8_t* detectors = shots.detectors + shot * model.syndrome_map.detector_bytes;
        if (Lanes::ballot(model.syndrome_map.breaks_a_rule(detectors, Lanes::rank(), Lanes::size)))
            return model.write_outputs<Lanes>(shots, shot, shot_status::unexplained);
        const bound_arrays arrays = step_arrays(model, scratch + warp * scratch_size).bound;
        const weight_bound bound = bound_weight<Lanes>(model, arrays, detectors);
        if (bound.is_met)
            model.write_outputs<Lanes>(shots, shot, shot_status::solved, arrays.solution,
                                       bound.length, bound.weight);
        else if (Lanes::rank() == 0)
            pass_on(shot, {.lower_bound = bound.weight});
        Lanes::sync();
    }
};

/// Adds the solutions of one stage's members to each shot's state, in the members' order.
struct pool_step : step_context {
    solution_rows solutions;
    uint32_t num_members;
    exit_rule rule;
    /// After the last stage, every shot leaves.
    bool is_last;

    /// Handles the shot at that position of the to-do list, with that warp's scratch memory.
    template <class Lanes, bool MayVary = true>
    QEC_HOST_DEVICE void run(size_t warp, size_t position) const {
        const size_t shot = shot_to_do(shots, position);
        const model_view model = tables.for_shot<MayVary>(shots, shot);
        shot_state state = states[shot];
        synthesis<Lanes> pool(model, step_arrays(model, scratch + warp * scratch_size).pieces,
                              state,
                              kept_rows + shot * shot_state::max_classes * model.max_length());
        for (size_t task = position * num_members; task < (position + 1) * num_members; ++task) {
            const uint32_t length = solutions.lengths[task];
            if (length == solution_rows::unexplained)
                return model.write_outputs<Lanes>(shots, shot, shot_status::unexplained);
            if (length != solution_rows::none_found)
                pool.add(solutions.row(task), length);
        }
        Lanes::sync();
        if (state.num_classes > 0 && (is_last || rule.lets_leave(state))) {
            const class_best& best = rule.answer_of(state);
            model.write_outputs<Lanes>(shots, shot, shot_status::solved, pool.errors_of(best),
                                       best.length, best.sums.weight);
            // The search for the gap goes on from this state.
            if (shots.gap != nullptr && Lanes::rank() == 0)
                states[shot] = state;
        } else if (is_last)
            model.write_outputs<Lanes>(shots, shot, shot_status::gave_up);
        else if (Lanes::rank() == 0)
            pass_on(shot, state);
    }
};

/// A body for gpu::enqueue_each() that empties a to-do list if the batch was stopped. Members that
/// were stopped have left their rows unwritten, so those must not be pooled.
struct drop_if_stopped {
    gpu::stop_view stop;
    uint32_t* count;

    QEC_HOST_DEVICE void operator()(size_t /*index*/) const {
        if (*count > 0 && stop.raised())
            *count = 0;
    }
};

/// Launches a step on a GPU, with that many warps.
template <class Step>
void launch_step(gpu::queue& queue, size_t num_warps, const Step& step);

/// Loads the kernels of all steps.
void load_steps(gpu::device& device, bool has_varying_priors);

} // namespace gr::qec::decode::ensemble
