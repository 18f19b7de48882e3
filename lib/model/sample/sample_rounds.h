// The host/device logic that samples a stream of rounds. A kind of round is a set of rounds that
// have the same errors, which are stored once.
//
// Each round of each patch draws the errors that start in it, as a shot of its kind's model would.
// Those errors may also flip detectors of later rounds. So the rounds just before a batch are drawn
// again, from the same random numbers, and no state passes from one batch to the next.

#pragma once

#include "model/rounds/round_order.h"
#include "model/sample/draw_errors.h"

namespace gr::qec {

/// A body for gpu::enqueue_each() that samples the rounds from `first` up to `end`. Rounds are
/// numbered through all shots of one run of the flowgraph.
struct sample_rounds {
    /// The sampler of each kind of round. Its detectors are the whole rows of that round and the
    /// following ones, end to end.
    const error_sampler_view* kinds;
    round_order order;
    /// The number of rounds in a shot, or UINT64_MAX if it is endless.
    uint64_t shot_rounds;
    /// The size of one patch's detectors in one round.
    uint32_t row_bytes;
    uint32_t num_patches;
    /// The largest number of tasks of any kind. Every round of a patch gets this many indices.
    uint32_t max_tasks;
    uint64_t seed;

    /// The number of rounds in earlier runs. It offsets the random numbers, so that none is reused.
    uint64_t rounds_before;
    /// The earliest round whose errors can reach round `first`.
    uint64_t first_drawn;
    uint64_t first;
    uint64_t end;
    /// The output, which has a row for each patch of each round. It must start as zeros.
    uint8_t* detectors;
    /// The observables that each round's errors flip, with rows in the same order. It must start as
    /// zeros, and may be null.
    uint8_t* observable_flips;

    QEC_HOST_DEVICE size_t num_tasks() const {
        return (end - first_drawn) * num_patches * max_tasks;
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint32_t task = index % max_tasks;
        const uint32_t patch = index / max_tasks % num_patches;
        const uint64_t round = first_drawn + index / max_tasks / num_patches;
        const error_sampler_view& kind = kinds[order.kind_of(round % shot_rounds, shot_rounds)];
        if (task >= kind.num_tasks())
            return;
        draw_errors(
            kind, seed, (rounds_before + round) * num_patches + patch, task, [&](uint32_t target) {
                const bool is_detector = target < kind.num_detectors;
                const uint64_t target_round = round + (is_detector ? target / (8 * row_bytes) : 0);
                if (target_round < first || target_round >= end)
                    return;
                const size_t row = (target_round - first) * num_patches + patch;
                if (is_detector)
                    util::atomic_flip_bit(detectors + row * row_bytes, target % (8 * row_bytes));
                else if (observable_flips != nullptr)
                    util::atomic_flip_bit(observable_flips + row * kind.observable_bytes,
                                          target - kind.num_detectors);
            });
    }
};

} // namespace gr::qec
