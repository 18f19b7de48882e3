// Implements the round_sampler block, a source that samples a detector error model on the GPU one
// round at a time. An item holds one round of every patch (an independent copy of the model), as
// window_decoder takes it.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/seed.h"
#include "blocks/shot_budget.h"
#include "kernels/segmented_scan.h"
#include "model/dem/model_data.h"
#include "model/sample/round_sampler.h"
#include "stream/block_lifecycle.h"

#include <gnuradio/qec/blocks/round_sampler.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Enqueues a batch of rounds for each call of work(). The sampler gives the observables that each
/// round flips, and a second pass turns those into totals since the start of the shot.
class round_sampler_impl final : public round_sampler, public gpu_sync_block {
public:
    round_sampler_impl(const model& model, const round_model& rounds,
                       const round_sampler_options& options)
        : gr::block("round_sampler", no_ports(),
                    listed_ports(
                        {checked_size("num_patches", options.rounds.num_patches, rounds.row_bytes),
                         checked_size("num_patches", options.rounds.num_patches,
                                      model.observable_bytes())},
                        1)),
          gpu_sync_block(options.stream), d_source_file(model_data::of(model).origin),
          d_seed(seed_or_random(options.seed)), d_shot_rounds(rounds.num_rounds),
          d_sampler(where(), rounds, options.rounds.num_patches, d_seed),
          d_budget(options.num_shots * d_shot_rounds),
          d_observable_totals(where(), kernels::segmented_scan_body::scan_operator::exclusive_or,
                              output_signature()->sizeof_stream_item(1), d_shot_rounds,
                              d_sampler.batch_rounds()) {
        if (options.num_shots > (UINT64_MAX - 1) / d_shot_rounds)
            throw std::invalid_argument("so many rounds never end: leave num_shots at 0");
    }

    uint64_t seed() const override { return d_seed; }
    uint64_t shot_rounds() const override {
        return d_shot_rounds == endless_rounds ? 0 : d_shot_rounds;
    }

private:
    void acquire() override { claim_file(*this, d_source_file); }

    /// Skips the rest of a shot that the last run left unfinished, because a window decoder takes
    /// the first item of a run as the first round of a shot. After unlock(), both go on instead.
    void begin() override {
        if (stream::has_resumed(*this))
            return;
        if (d_shot_rounds != endless_rounds)
            d_budget.spend(util::round_up(d_budget.spent(), d_shot_rounds) - d_budget.spent());
        d_rounds_before = d_budget.spent();
    }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const size_t count = std::min(d_budget.allowed(num_items), d_sampler.batch_rounds());
        if (count == 0)
            return WORK_DONE;
        uint8_t* observables = optional_output(outputs, 1);
        const uint64_t first_round = d_budget.spent() - d_rounds_before;
        d_sampler.enqueue(queue(), d_rounds_before, first_round, count, optional_output(outputs, 0),
                          observables);
        if (observables != nullptr)
            d_observable_totals.enqueue(queue(), observables, first_round, count);
        return d_budget.spend(count);
    }

    /// The file that the model came from, if any. It is claimed so that no sink overwrites it.
    std::optional<file_identity> d_source_file;
    uint64_t d_seed;
    /// The number of rounds in a shot, or `endless_rounds`.
    uint64_t d_shot_rounds;
    round_error_sampler d_sampler;
    /// Counts rounds, not shots, towards the limit of `num_shots` whole shots.
    shot_budget d_budget;
    /// The number of rounds in earlier runs. It offsets the random numbers, so that a new run does
    /// not repeat them.
    uint64_t d_rounds_before = 0;
    /// Replaces each round's observable flips by their XOR over the shot's rounds so far.
    kernels::segmented_scan d_observable_totals;
};

} // namespace

round_sampler::sptr round_sampler::make(const model& model, const round_sampler_options& options) {
    const round_model rounds = cut_into_rounds(model, options.rounds, [](const qec::model& sample) {
        return round_source{model_data::of(sample).get_error_model()};
    });
    return gnuradio::make_block_sptr<round_sampler_impl>(model, rounds, options);
}

} // namespace gr::qec
