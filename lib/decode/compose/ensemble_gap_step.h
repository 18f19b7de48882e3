#pragma once

// The step of an ensemble that writes the complementary gap. An ensemble runs several decoders, its
// members, on each shot, and the solution that it chooses is the shot's answer. A forced member
// then decodes the shot with one more detector, which is a parity (an XOR of some observables) that
// must differ from the answer's. So its solution is of another logical class. This step pools those
// solutions, and compares the two lightest classes. One warp handles each shot.

#include "decode/compose/ensemble_steps.h"

namespace gr::qec::decode::ensemble {

/// What the gap needs to know of a shot's answer.
struct answer_summary {
    uint64_t logical_class;
    /// A bit for each parity of the observables.
    uint32_t parities;
};

/// Adds the solutions of some forced members to each shot's state, and writes its gap so far. A
/// shot that goes on gets its row for the next members. The shot's other outputs stay as they are.
struct gap_step : step_context {
    /// For each error, a bit for each parity of the observables that it flips.
    const uint8_t* error_parities;
    /// The rule by which the ensemble has chosen its answers.
    exit_rule rule;
    /// Each shot has an answer, which the first step writes, and a row of forced_bytes().
    answer_summary* answers;
    uint8_t* forced_rows;
    solution_rows solutions;
    /// The number of forced members that have just run on each shot. It is 0 in the first step.
    uint32_t num_members;
    /// The parity that the next members flip, for the shots whose gap is at most `max_gap`.
    uint32_t next_parity;
    float max_gap;

    /// The size of a forced member's shot, which has one detector more.
    QEC_HOST_DEVICE uint32_t forced_bytes() const { return tables.syndrome_map.num_checks / 8 + 1; }

    /// Handles the shot at that position of the to-do list, with that warp's scratch memory.
    template <class Lanes, bool MayVary = true>
    QEC_HOST_DEVICE void run(size_t warp, size_t position) const {
        const size_t shot = shot_to_do(shots, position);
        const model_view model = tables.for_shot<MayVary>(shots, shot);
        const uint8_t* detectors = shots.detectors + shot * model.syndrome_map.detector_bytes;
        const step_arrays arrays(model, scratch + warp * scratch_size);
        shot_state state = states[shot];
        synthesis<Lanes> pool(model, arrays.pieces, state,
                              kept_rows + shot * shot_state::max_classes * model.max_length());
        answer_summary answer = answers[shot];
        if (num_members == 0) {
            // No state is kept for the easy shots that are answered before any member runs.
            if (state.num_classes == 0 && Lanes::ballot(model.syndrome_map.breaks_a_rule(
                                              detectors, Lanes::rank(), Lanes::size)) == 0)
                if (const weight_bound bound = bound_weight<Lanes>(model, arrays.bound, detectors);
                    bound.is_met)
                    pool.add(arrays.bound.solution, bound.length);
            if (state.num_classes > 0)
                answer = summary_of<Lanes>(rule.answer_of(state), pool);
        }
        for (size_t task = position * num_members; task < (position + 1) * num_members; ++task)
            if (const uint32_t length = solutions.lengths[task];
                length < solution_rows::unexplained)
                pool.add(solutions.row(task), length);

        const auto is_impossible = [&](uint32_t index) {
            return index < state.num_classes &&
                   model.is_impossible<Lanes>(pool.errors_of(state.classes[index]),
                                              state.classes[index].length);
        };
        float gap = is_impossible(0) ? 0 : gap_of(state, answer);
        gap = gap > 0 && is_impossible(1) ? HUGE_VALF : gap;
        const bool goes_on = gap > 0 && gap <= max_gap;
        if (goes_on)
            write_forced_row<Lanes>(shot, detectors, (answer.parities >> next_parity & 1) ^ 1);
        gpu::on_leader<Lanes>([&] {
            shots.gap[shot] = gap;
            answers[shot] = answer;
            if (goes_on)
                pass_on(shot, state);
        });
    }

private:
    /// Returns the logical class of the solution `best`, and the parities that its errors flip.
    template <class Lanes>
    QEC_HOST_DEVICE answer_summary summary_of(const class_best& best,
                                              const synthesis<Lanes>& pool) const {
        uint32_t parities = 0;
        for_lane_share<Lanes>(best.length, [&](uint32_t at) {
            parities ^= error_parities[pool.errors_of(best)[at]];
        });
        return {best.sums.logical_class,
                gpu::reduce<Lanes>(parities, [](uint32_t a, uint32_t b) { return a ^ b; })};
    }

    /// Returns the difference in weight between the two lightest classes. It is 0 unless the
    /// answer's class is the lightest, and infinite if no other is known.
    QEC_HOST_DEVICE static float gap_of(const shot_state& state, const answer_summary& answer) {
        if (state.num_classes == 0 || state.classes[0].sums.logical_class != answer.logical_class)
            return 0;
        if (state.num_classes == 1)
            return HUGE_VALF;
        const int64_t difference = state.classes[1].sums.weight - state.classes[0].sums.weight;
        return static_cast<float>(static_cast<double>(difference) * weight_unit);
    }

    /// Copies the shot's detectors, and appends one bit.
    template <class Lanes>
    QEC_HOST_DEVICE void write_forced_row(size_t shot, const uint8_t* detectors,
                                          uint32_t bit) const {
        const uint32_t last = forced_bytes() - 1;
        const uint32_t num_tail_bits = tables.syndrome_map.num_checks % 8;
        uint8_t* const row = forced_rows + shot * forced_bytes();
        for_lane_share<Lanes>(last, [&](uint32_t byte) { row[byte] = detectors[byte]; });
        if (Lanes::rank() == 0)
            row[last] = (num_tail_bits == 0 ? 0 : detectors[last] & ((1U << num_tail_bits) - 1)) |
                        bit << num_tail_bits;
    }
};

} // namespace gr::qec::decode::ensemble
