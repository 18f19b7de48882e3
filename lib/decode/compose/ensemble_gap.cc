// Plans and enqueues the search for an ensemble's complementary gap. It runs forced members, which
// are small decoders whose model has one more detector, so that their solutions must be of another
// logical class than the ensemble's answer.

#include "decode/compose/ensemble_gap.h"

#include "decode/common/host_threads.h"
#include "decode/members/bp_members.h"
#include "gpu/for_each.h"
#include "model/dem/model_data.h"

namespace gr::qec::decode::ensemble {
namespace {

/// Each parity costs a member for every shot, so many observables share this many.
constexpr uint32_t max_parities = 4;

/// Returns a bit for each parity that an observable is part of. The first few observables each have
/// a parity to themselves, and the others take the remaining sets of parities in turn.
uint8_t parities_of(uint32_t observable) {
    constexpr std::array<uint8_t, (1U << max_parities) - 1> sets{1, 2,  4, 8,  7, 11, 13, 14,
                                                                 3, 12, 5, 10, 6, 9,  15};
    return sets.at(observable % sets.size());
}

/// Returns the model with that parity as its last detector. Its errors keep their indices.
model forced_model(const error_model& source, const std::vector<uint8_t>& error_parities,
                   uint32_t parity) {
    util::csr_matrix effects;
    for (size_t error = 0; error < source.errors.size(); ++error) {
        effects.push_back(source.detectors_of(source.errors.effects[error]));
        if ((error_parities[error] >> parity & 1) != 0) {
            effects.entries.push_back(source.num_detectors);
            ++effects.starts.back();
        }
    }
    error_model forced =
        model_of_columns(source.num_detectors + 1, 0, effects, source.errors.probabilities);
    const auto flips = source.detectors_of(source.deterministic_flips);
    forced.deterministic_flips.assign(flips.begin(), flips.end());
    return model_data::handle_for(std::move(forced));
}

} // namespace

gap_plan::gap_plan(const error_model& model, uint32_t max_members, const parameter_set& parameters,
                   gpu::device& device)
    : d_tables(device) {
    const uint32_t num_logical = model.num_observables - model.num_marker_observables;
    std::vector<uint8_t> error_parities(model.errors.size());
    for (size_t error = 0; error < model.errors.size(); ++error)
        for (const uint32_t observable : model.observables_of(model.errors.effects[error]))
            error_parities[error] ^= observable < num_logical ? parities_of(observable) : 0;
    d_error_parities = d_tables.upload(error_parities);

    const uint32_t num_parities = std::min(num_logical, max_parities);
    for (uint32_t parity = 0; parity < num_parities; ++parity) {
        tanner_graph graph =
            tanner_graph_of(forced_model(model, error_parities, parity), parameters);
        graph.has_varying_priors = !model.varying.empty();
        d_members.push_back(members::plan_bp_members(graph, num_threads(parameters), device));
        d_stages.push_back({parity, 0, 1, HUGE_VALF});
    }
    // A shot hardly ever fails if one member finds a gap above this.
    constexpr float small_gap = 20;
    for (uint32_t first = 1; first < max_members; first += max_stage_members)
        for (uint32_t parity = 0; parity < num_parities; ++parity)
            d_stages.push_back(
                {parity, first, std::min(max_stage_members, max_members - first), small_gap});
}

gap_worker::gap_worker(const gap_plan& plan, const step_context& ensemble,
                       const solution_rows& solutions, const exit_rule& rule, size_t capacity,
                       gpu::arena& memory)
    : d_plan(plan), d_step{ensemble, plan.d_error_parities, rule},
      d_lists{memory.zeros<uint32_t>(capacity), memory.zeros<uint32_t>(capacity)},
      d_counts(memory.zeros<uint32_t>(plan.d_stages.size() + 1)) {
    d_step.answers = memory.zeros<answer_summary>(capacity);
    d_step.forced_rows = memory.zeros<uint8_t>(capacity * d_step.forced_bytes());
    d_step.solutions = solutions;
    for (const std::unique_ptr<member_plan>& members : plan.d_members)
        d_members.push_back(members->make_worker(capacity * gap_plan::max_stage_members));
}

void gap_worker::enqueue(gpu::queue& queue, const batch& shots,
                         const std::function<void(const gap_step&)>& enqueue_step) const {
    const std::vector<gap_plan::stage>& stages = d_plan.d_stages;
    queue.fill(d_counts, 0, sizeof(uint32_t) * (stages.size() + 1));
    gap_step step = d_step;
    step.shots = shots;
    for (size_t index = 0; index < stages.size(); ++index) {
        const gap_plan::stage& next = stages[index];
        step.next_shots = d_lists.at(index % 2);
        step.next_count = d_counts + index;
        step.next_parity = next.parity;
        step.max_gap = next.max_gap;
        enqueue_step(step);

        step.shots.todo = {step.next_shots, step.next_count};
        step.num_members = next.num_members;
        batch forced = step.shots;
        forced.detectors = step.forced_rows;
        d_members[next.parity]->enqueue(
            queue, {forced, next.first_member, next.num_members, step.solutions});
        gpu::enqueue_each(queue, 1, drop_if_stopped{shots.stop, step.next_count});
    }
    step.max_gap = 0;
    enqueue_step(step);
}

/// The most shots that the next batch should have, so that no launch holds a GPU for long.
size_t gap_worker::most_shots() const {
    size_t limit = SIZE_MAX;
    for (const std::unique_ptr<member_worker>& members : d_members)
        limit = std::min(limit, members->most_shots());
    return limit;
}

} // namespace gr::qec::decode::ensemble
