// Implements round_error_sampler, which samples a stream of rounds. Each kind of round becomes a
// small error model with a sampler of its own, and one kernel draws all rounds of a batch. A kind
// of round is a set of rounds that have the same errors, which are stored once.

#include "model/sample/round_sampler.h"

#include "gpu/for_each.h"

namespace gr::qec {
namespace {

/// Returns the model of the errors that start in a round of this kind. Its detectors are the whole
/// rows of that round and of each later round that an error can reach, end to end.
error_model errors_starting_in(const round_kind& kind, const round_model& rounds) {
    const uint32_t row_bits = 8 * rounds.row_bytes;
    const uint32_t num_detectors = (rounds.max_error_span + 1) * row_bits;
    error_model_builder builder(num_detectors, rounds.num_observables);
    const auto add = [&](double probability, const std::vector<round_bit>& round_bits) {
        std::vector<uint32_t> targets;
        targets.reserve(round_bits.size());
        for (const auto [round, bit] : round_bits)
            targets.push_back((round == round_bit::observable ? num_detectors : round * row_bits) +
                              bit);
        builder.add(probability, {&targets, 1});
    };
    add(1, kind.deterministic_flips);
    for (const round_error& error : kind.errors)
        add(error.probability, error.components.front());
    return std::move(builder).finish();
}

} // namespace

round_error_sampler::round_error_sampler(gpu::device& device, const round_model& rounds,
                                         uint32_t num_patches, uint64_t seed)
    : d_arena(device), d_max_error_span(rounds.max_error_span),
      d_observable_bytes(util::item_bytes(rounds.num_observables)) {
    std::vector<error_sampler_view> views;
    uint32_t max_tasks = 0;
    for (const round_kind& kind : rounds.kinds) {
        const error_sampler& sampler =
            d_samplers.emplace_back(device, errors_starting_in(kind, rounds));
        views.push_back(sampler.view());
        max_tasks = std::max(max_tasks, sampler.view().num_tasks());
        d_batch_rounds = std::min(d_batch_rounds, 1 + sampler.batch_shots() / num_patches);
    }
    d_body = {.kinds = d_arena.upload(views),
              .order = {d_arena.upload(rounds.head), d_arena.upload(rounds.period),
                        d_arena.upload(rounds.tail), rounds.head.size(), rounds.period.size(),
                        rounds.tail.size()},
              .shot_rounds = rounds.num_rounds,
              .row_bytes = rounds.row_bytes,
              .num_patches = num_patches,
              .max_tasks = max_tasks,
              .seed = seed};
}

void round_error_sampler::enqueue(gpu::queue& queue, uint64_t rounds_before, uint64_t first,
                                  size_t count, uint8_t* detectors,
                                  uint8_t* observable_flips) const {
    queue.fill(detectors, 0, count * d_body.num_patches * d_body.row_bytes);
    if (observable_flips != nullptr)
        queue.fill(observable_flips, 0, count * d_body.num_patches * d_observable_bytes);
    enqueue_flips(queue, 0, rounds_before, first, count, detectors, observable_flips);
}

/// Corrects a batch that enqueue() has just sampled, where this sampler takes over from `earlier`,
/// so that the errors which start before round `change` are the earlier one's.
void round_error_sampler::enqueue_handover(gpu::queue& queue, const round_error_sampler& earlier,
                                           uint64_t change, uint64_t rounds_before, uint64_t first,
                                           size_t count, uint8_t* detectors) const {
    // Flipping by all of a sampler's errors, and again by those from `change` on, leaves the flips
    // of those before it. That takes this sampler's out of the batch, and puts the other's in.
    for (const round_error_sampler* sampler : {this, &earlier})
        for (const uint64_t min_round : {uint64_t{0}, change})
            sampler->enqueue_flips(queue, min_round, rounds_before, first, count, detectors,
                                   nullptr);
}

/// Flips the outputs of a batch by the errors that start in round `min_round` or later.
void round_error_sampler::enqueue_flips(gpu::queue& queue, uint64_t min_round,
                                        uint64_t rounds_before, uint64_t first, size_t count,
                                        uint8_t* detectors, uint8_t* observable_flips) const {
    sample_rounds body = d_body;
    body.first_drawn = std::max(min_round, first - std::min<uint64_t>(first, d_max_error_span));
    body.rounds_before = rounds_before;
    body.first = first;
    body.end = first + count;
    body.detectors = detectors;
    body.observable_flips = observable_flips;
    // A round's errors flip bits of later rounds, so the host runs all tasks on one thread.
    gpu::enqueue_each(queue, body.num_tasks(), body, body.num_tasks());
}

} // namespace gr::qec
