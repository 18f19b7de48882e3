#pragma once

#include "util/bits.h"
#include "util/csr_matrix.h"
#include "util/random.h"

// An error of probability p happens exactly when a Poisson count of mean -ln(1 - 2p) / 2 is odd. So
// a shot draws one Poisson count for all errors together, and flips an error for each, picked by
// its share of the mean. The work follows the errors that happen, not the size of the model. Only
// integers are involved, so both back ends give the same shots.

namespace gr::qec {

/// A column of Walker's alias table.
struct alias_column {
    uint64_t own_below;
    uint32_t own;
    uint32_t other;
};

/// An error that is tossed by itself, because its mean would be large or infinite.
struct likely_error {
    uint64_t happens_below;
    uint32_t error;
};

struct error_sampler_view {
    util::csr_view effects;
    uint32_t certain_effect;
    uint32_t num_detectors;
    uint32_t detector_bytes;
    uint32_t observable_bytes;

    /// The count is the sum of this many smaller ones, which are drawn in parallel.
    uint32_t num_portions;
    /// A portion's count exceeds k if a random word is below more_than[k]. The last entry is 0.
    const uint64_t* more_than;
    const alias_column* columns;
    uint32_t num_columns;

    const likely_error* likely;
    uint32_t num_likely;

    /// A shot is this many independent tasks.
    QEC_HOST_DEVICE uint32_t num_tasks() const { return num_portions + num_likely; }
};

struct sample_batch {
    uint64_t seed;
    uint64_t first_shot;
    size_t num_shots;
    uint8_t* detectors;
    uint8_t* observables; ///< May be null
};

/// Calls `flip_target` with each target of the errors that one task of that shot draws.
template <class Flip>
QEC_HOST_DEVICE void draw_errors(const error_sampler_view& model, uint64_t seed, uint64_t shot,
                                 uint32_t task, Flip flip_target) {
    const auto flip = [&](uint32_t effect) {
        for (uint32_t at = model.effects.begin(effect); at < model.effects.end(effect); ++at)
            flip_target(model.effects.entries[at]);
    };
    const auto draw = [&](uint32_t number) { return util::random_bits(seed, shot, task, number); };

    if (task == 0)
        flip(model.certain_effect);
    const uint64_t toss = draw(0).first;
    if (task >= model.num_portions) {
        const likely_error likely = model.likely[task - model.num_portions];
        if (toss < likely.happens_below)
            flip(likely.error);
        return;
    }
    for (uint32_t count = 0; toss < model.more_than[count]; ++count) {
        const util::random_pair bits = draw(count + 1);
        const alias_column column =
            model.columns[static_cast<size_t>((__uint128_t{bits.first} * model.num_columns) >> 64)];
        flip(bits.second < column.own_below ? column.own : column.other);
    }
}

/// Flips one task's errors into a shot that started as zeros.
QEC_HOST_DEVICE inline void sample_task(const error_sampler_view& model, const sample_batch& batch,
                                        size_t shot, uint32_t task) {
    draw_errors(model, batch.seed, batch.first_shot + shot, task, [&](uint32_t target) {
        if (target < model.num_detectors)
            util::flip_contended_bit(batch.detectors + shot * model.detector_bytes, target);
        else if (batch.observables != nullptr)
            util::flip_contended_bit(batch.observables + shot * model.observable_bytes,
                                     target - model.num_detectors);
    });
}

} // namespace gr::qec
