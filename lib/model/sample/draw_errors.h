// The host/device logic that samples shots from an error model, with a Poisson count and Walker's
// alias method.
//
// An error of probability p happens exactly when a Poisson count of mean -ln(1 - 2p) / 2 is odd. So
// a shot draws one Poisson count for all errors together, and flips that many errors, each picked
// in proportion to its mean. The work follows the number of errors that happen, not the size of the
// model. Only integers are involved, so both back ends give the same shots.
//
// A circuit may also have disjoint channels, in each of which at most one outcome happens. A search
// in a table of their cumulative probabilities skips from one outcome that happens to the next.

#pragma once

#include "util/bits.h"
#include "util/csr_matrix.h"
#include "util/random.h"

namespace gr::qec {

/// A column of the alias table. A draw picks a column uniformly, and then takes `error` if a random
/// word is below `threshold`, and `alias` otherwise.
struct alias_column {
    uint64_t threshold;
    uint32_t error;
    uint32_t alias;
};

/// An error that is drawn by itself, because its Poisson mean would be large or infinite. It
/// happens if a random word is below `threshold`.
struct likely_error {
    uint64_t threshold;
    uint32_t error;
};

/// One outcome of a disjoint channel. A task has a run of channels, with their outcomes in order.
struct channel_outcome {
    /// The chance that neither this outcome nor any earlier one of the run happens, times 2^64.
    uint64_t survival;
    /// Its row of `effects`.
    uint32_t effect;
    /// The index of the next channel's first outcome.
    uint32_t next_channel;
};

/// The tables of an error_sampler in device memory, as the kernel takes them.
struct error_sampler_view {
    /// The targets that each error flips. Detector d is target d, and observable k is target
    /// `num_detectors + k`.
    util::csr_view effects;
    /// The row of `effects` that flips in every shot.
    uint32_t deterministic_effect;
    uint32_t num_detectors;
    /// The sizes of the stream items that hold one shot's detectors and observables.
    uint32_t detector_bytes;
    uint32_t observable_bytes;

    /// The shot's Poisson count is the sum of this many smaller ones, which are drawn in parallel.
    uint32_t num_poisson_tasks;
    /// One of those counts exceeds k if a random word is below entry k. The last entry is 0.
    const uint64_t* poisson_tail;
    /// The alias table, which has a column for each error that is not a likely one.
    const alias_column* columns;
    uint32_t num_columns;

    const likely_error* likely;
    uint32_t num_likely;

    /// The outcomes of run k are those from `first_outcomes[k]` up to `first_outcomes[k + 1]`.
    const channel_outcome* outcomes;
    const uint32_t* first_outcomes;
    uint32_t num_channel_runs;

    /// Returns the number of independent tasks in a shot: one for each Poisson count, then one for
    /// each likely error, and then one for each run of channels.
    QEC_HOST_DEVICE uint32_t num_tasks() const {
        return num_poisson_tasks + num_likely + num_channel_runs;
    }
};

/// The consecutive shots that one call samples, and the packed rows in device memory that get them.
struct sample_batch {
    uint64_t seed;
    /// The number of the first shot, which selects its random numbers together with the seed.
    uint64_t first_shot;
    size_t num_shots;
    uint8_t* detectors;
    /// This may be null.
    uint8_t* observables;
};

/// Draws the outcomes of one run of channels, and calls `flip` with the effect of each. `draw(n)`
/// returns the task's random words number n.
template <class Draw, class Flip>
QEC_HOST_DEVICE void draw_outcomes(const error_sampler_view& model, uint32_t run, Draw draw,
                                   Flip flip) {
    const uint32_t end = model.first_outcomes[run + 1];
    uint64_t survival = UINT64_MAX;
    for (uint32_t low = model.first_outcomes[run], count = 0; low < end; ++count) {
        // The next outcome is the first whose survival is not above a random level.
        const auto level = static_cast<uint64_t>((__uint128_t{draw(count).first} * survival) >> 64);
        if (model.outcomes[end - 1].survival > level)
            return;
        for (uint32_t high = end - 1; low < high;) {
            const uint32_t middle = low + (high - low) / 2;
            if (model.outcomes[middle].survival > level)
                low = middle + 1;
            else
                high = middle;
        }
        flip(model.outcomes[low].effect);
        low = model.outcomes[low].next_channel;
        survival = model.outcomes[low - 1].survival;
    }
}

/// Draws the errors of one task of one shot, and calls `flip_target` with each of their targets.
/// Task 0 also applies the deterministic flips.
template <class Flip>
QEC_HOST_DEVICE void draw_errors(const error_sampler_view& model, uint64_t seed, uint64_t shot,
                                 uint32_t task, Flip flip_target) {
    const auto flip = [&](uint32_t effect) {
        for (uint32_t at = model.effects.begin(effect); at < model.effects.end(effect); ++at)
            flip_target(model.effects.entries[at]);
    };
    const auto draw = [&](uint32_t number) { return util::random_bits(seed, shot, task, number); };

    if (task == 0)
        flip(model.deterministic_effect);
    if (const uint32_t first_run = model.num_poisson_tasks + model.num_likely; task >= first_run)
        return draw_outcomes(model, task - first_run, draw, flip);
    const uint64_t first_word = draw(0).first;
    if (task >= model.num_poisson_tasks) {
        const likely_error likely = model.likely[task - model.num_poisson_tasks];
        if (first_word < likely.threshold)
            flip(likely.error);
        return;
    }
    for (uint32_t count = 0; first_word < model.poisson_tail[count]; ++count) {
        const util::random_pair bits = draw(count + 1);
        const alias_column column =
            model.columns[static_cast<size_t>((__uint128_t{bits.first} * model.num_columns) >> 64)];
        flip(bits.second < column.threshold ? column.error : column.alias);
    }
}

/// Flips one task's errors into row `shot` of the batch, which must have started as zeros. On the
/// host, all tasks of a shot must run on one thread.
QEC_HOST_DEVICE inline void sample_task(const error_sampler_view& model, const sample_batch& batch,
                                        size_t shot, uint32_t task) {
    draw_errors(model, batch.seed, batch.first_shot + shot, task, [&](uint32_t target) {
        if (target < model.num_detectors)
            util::atomic_flip_bit(batch.detectors + shot * model.detector_bytes, target);
        else if (batch.observables != nullptr)
            util::atomic_flip_bit(batch.observables + shot * model.observable_bytes,
                                  target - model.num_detectors);
    });
}

} // namespace gr::qec
