#include "model/sample/round_sampler.h"

#include "gpu/for_each.h"

namespace gr::qec {
namespace {

error_model errors_starting_in(const round_kind& kind, const round_model& rounds) {
    const uint32_t row_bits = 8 * rounds.row_bytes;
    const uint32_t num_detectors = (rounds.reach + 1) * row_bits;
    error_model_builder builder(num_detectors, rounds.num_observables);
    const auto add = [&](double probability, const std::vector<place>& places) {
        std::vector<uint32_t> targets;
        targets.reserve(places.size());
        for (const auto [round, bit] : places)
            targets.push_back((round == place::observable ? num_detectors : round * row_bits) +
                              bit);
        builder.add(probability, {&targets, 1});
    };
    add(1, kind.certain);
    for (const fault& each : kind.faults)
        add(each.probability, each.parts.front());
    return std::move(builder).finish();
}

} // namespace

round_error_sampler::round_error_sampler(gpu::device& device, const round_model& rounds,
                                         uint32_t num_patches, uint64_t seed)
    : d_tables(device), d_reach(rounds.reach),
      d_observable_bytes(util::item_bytes(rounds.num_observables)) {
    std::vector<error_sampler_view> views;
    uint32_t most_tasks = 0;
    for (const round_kind& kind : rounds.kinds) {
        const error_sampler& made = d_kinds.emplace_back(device, errors_starting_in(kind, rounds));
        views.push_back(made.view());
        most_tasks = std::max(most_tasks, made.view().num_tasks());
        d_batch_rounds = std::min(d_batch_rounds, 1 + made.batch_shots() / num_patches);
    }
    d_body = {.kinds = d_tables.upload(views),
              .order = {d_tables.upload(rounds.head), d_tables.upload(rounds.period),
                        d_tables.upload(rounds.tail), rounds.head.size(), rounds.period.size(),
                        rounds.tail.size()},
              .shot_rounds = rounds.num_rounds,
              .row_bytes = rounds.row_bytes,
              .num_patches = num_patches,
              .most_tasks = most_tasks,
              .seed = seed};
}

void round_error_sampler::enqueue(gpu::queue& queue, uint64_t rounds_before, uint64_t first,
                                  size_t count, uint8_t* detectors, uint8_t* flips) const {
    sample_rounds body = d_body;
    body.first_drawn = first - std::min<uint64_t>(first, d_reach);
    body.rounds_before = rounds_before;
    body.first = first;
    body.end = first + count;
    body.detectors = detectors;
    body.flips = flips;
    queue.fill(detectors, 0, count * body.num_patches * body.row_bytes);
    if (flips != nullptr)
        queue.fill(flips, 0, count * body.num_patches * d_observable_bytes);
    // Rounds spill into one another, so the host gives them one thread.
    gpu::enqueue_each(queue, body.num_tasks(), body, body.num_tasks());
}

} // namespace gr::qec
