#pragma once

#include "model/rounds/round_order.h"
#include "model/sample/error_sampler_core.h"

namespace gr::qec {

/// For for_each(). Each round of each patch draws the errors that start in it, as a shot of its
/// kind's model would. The `reach` rounds before a batch are drawn again, for what they spill.
struct sample_rounds {
    /// For each kind of round. Their detectors are whole rows, end to end.
    const error_sampler_view* kinds;
    round_order order;
    uint64_t shot_rounds;
    uint32_t row_bytes;
    uint32_t num_patches;
    uint32_t most_tasks;
    uint64_t seed;

    /// Those of earlier runs, so that no draw comes again.
    uint64_t rounds_before;
    /// Rounds are counted through all shots of a run.
    uint64_t first_drawn;
    uint64_t first;
    uint64_t end;
    /// Both start as zeros.
    uint8_t* detectors;
    /// The observables that each round's errors flip. May be null.
    uint8_t* flips;

    QEC_HOST_DEVICE size_t num_tasks() const {
        return (end - first_drawn) * num_patches * most_tasks;
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const uint32_t task = index % most_tasks;
        const uint32_t patch = index / most_tasks % num_patches;
        const uint64_t round = first_drawn + index / most_tasks / num_patches;
        const error_sampler_view& kind = kinds[order.kind_of(round % shot_rounds, shot_rounds)];
        if (task >= kind.num_tasks())
            return;
        draw_errors(
            kind, seed, (rounds_before + round) * num_patches + patch, task, [&](uint32_t target) {
                const bool is_detector = target < kind.num_detectors;
                const uint64_t hit = round + (is_detector ? target / (8 * row_bytes) : 0);
                if (hit < first || hit >= end)
                    return;
                const size_t row = (hit - first) * num_patches + patch;
                if (is_detector)
                    util::flip_contended_bit(detectors + row * row_bytes, target % (8 * row_bytes));
                else if (flips != nullptr)
                    util::flip_contended_bit(flips + row * kind.observable_bytes,
                                             target - kind.num_detectors);
            });
    }
};

} // namespace gr::qec
