// Implements the round_sampler block, a source that samples a detector error model on the GPU one
// round at a time. An item holds one round of every patch (an independent copy of the model), as
// window_decoder takes it.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "blocks/replacement.h"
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

/// Cuts a model's whole errors into rounds.
round_model rounds_to_sample(const model& source, const round_options& options) {
    return cut_into_rounds(source, options, [](const model& sample) {
        return round_source{model_data::of(sample).get_error_model()};
    });
}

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
          d_round_options(options.rounds), d_row_bytes(rounds.row_bytes),
          d_num_observables(rounds.num_observables), d_sampler(sampler_for(rounds)),
          d_max_batch_rounds(d_sampler->batch_rounds()),
          d_budget(options.num_shots * d_shot_rounds),
          d_observable_totals(where(), kernels::segmented_scan_body::scan_operator::exclusive_or,
                              output_signature()->sizeof_stream_item(1), d_shot_rounds,
                              d_max_batch_rounds) {
        if (options.num_shots > (UINT64_MAX - 1) / d_shot_rounds)
            throw std::invalid_argument("so many rounds never end: leave num_shots at 0");
    }

    uint64_t seed() const override { return d_seed; }
    uint64_t shot_rounds() const override {
        return d_shot_rounds == endless_rounds ? 0 : d_shot_rounds;
    }

    void set_model(const model& source) override {
        const round_model rounds = rounds_to_sample(source, d_round_options);
        if (rounds.row_bytes != d_row_bytes || rounds.num_observables != d_num_observables ||
            rounds.num_rounds != d_shot_rounds)
            throw std::invalid_argument("the new model must keep the number of rounds, the bytes "
                                        "of a round and the number of observables");
        d_next.offer(sampler_for(rounds));
    }

private:
    std::unique_ptr<round_error_sampler> sampler_for(const round_model& rounds) const {
        return std::make_unique<round_error_sampler>(where(), rounds, d_round_options.num_patches,
                                                     d_seed);
    }

    /// Returns whether errors from before the latest change of the model can reach that round.
    bool is_in_handover(uint64_t round) const {
        return d_earlier_sampler &&
               round < d_change_round + std::max(d_sampler->max_error_span(),
                                                 d_earlier_sampler->max_error_span());
    }

    void acquire() override { claim_file(*this, d_source_file); }

    /// Skips the rest of a shot that the last run left unfinished, because a window decoder takes
    /// the first item of a run as the first round of a shot. After unlock(), both go on instead.
    void begin() override {
        if (stream::has_resumed(*this))
            return;
        d_earlier_sampler = nullptr;
        if (d_shot_rounds != endless_rounds)
            d_budget.spend(util::round_up(d_budget.spent(), d_shot_rounds) - d_budget.spent());
        d_rounds_before = d_budget.spent();
    }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const uint64_t first_round = d_budget.spent() - d_rounds_before;
        // Old tables are freed only once the batches that read them have finished.
        if (d_next.is_waiting() && !is_in_handover(first_round)) {
            if (!finish_queue())
                return 0;
            d_earlier_sampler = std::exchange(d_sampler, d_next.take());
            d_change_round = first_round;
        }
        const size_t count =
            std::min({d_budget.allowed(num_items), d_sampler->batch_rounds(), d_max_batch_rounds});
        if (count == 0)
            return WORK_DONE;
        uint8_t* observables = optional_output(outputs, 1);
        uint8_t* detectors = optional_output(outputs, 0);
        d_sampler->enqueue(queue(), d_rounds_before, first_round, count, detectors, observables);
        if (is_in_handover(first_round))
            d_sampler->enqueue_handover(queue(), *d_earlier_sampler, d_change_round,
                                        d_rounds_before, first_round, count, detectors);
        if (observables != nullptr)
            d_observable_totals.enqueue(queue(), observables, first_round, count);
        return d_budget.spend(count);
    }

    /// The file that the model came from, if any. It is claimed so that no sink overwrites it.
    std::optional<file_identity> d_source_file;
    uint64_t d_seed;
    /// The number of rounds in a shot, or `endless_rounds`.
    uint64_t d_shot_rounds;
    const round_options d_round_options;
    /// A new model must keep these two, and the number of rounds.
    const uint32_t d_row_bytes;
    const uint32_t d_num_observables;
    std::unique_ptr<round_error_sampler> d_sampler;
    /// The largest batch that d_observable_totals can take.
    const size_t d_max_batch_rounds;
    replacement<round_error_sampler> d_next;
    /// The sampler of the rounds before d_change_round. It is null until the model changes.
    std::unique_ptr<round_error_sampler> d_earlier_sampler;
    uint64_t d_change_round = 0;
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
    const round_model rounds = rounds_to_sample(model, options.rounds);
    return gnuradio::make_block_sptr<round_sampler_impl>(model, rounds, options);
}

} // namespace gr::qec
