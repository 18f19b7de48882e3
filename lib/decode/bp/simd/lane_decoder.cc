// Takes each SIMD lane of a host thread through Relay-BP. All lanes run each iteration together.
// Between iterations, a lane whose leg has ended starts its next leg, or writes its result and
// takes a new shot from the pool.

#include "decode/bp/simd/lane_decoder.h"

#include <bit>
#include <cstring>

namespace gr::qec::decode::bp::simd {
namespace {

/// The set that has only that lane.
lane_set only(size_t lane) { return 1U << lane; }

/// How many shots a thread takes from the pool at once: enough to make the pool's mutex cheap.
size_t grain_for(const problem& problem) {
    constexpr size_t edges_per_draw = 1 << 17;
    constexpr size_t least_cost_in_edges = 1 << 9;
    return 1 + edges_per_draw / (problem.num_edges() + least_cost_in_edges);
}

/// The shot's row of packed detectors.
const uint8_t* detectors_of(const shot_pool::ticket& ticket, const syndrome_map& frame) {
    return ticket.shots->detectors + ticket.shot * frame.detector_bytes;
}

} // namespace

common::common(const bp::problem& given, sweeper chosen)
    : problem(given.upload(memory)), graph(given), kernel(chosen),
      iterations_per_test(given.iterations_per_test), gammas(problem, graph, given.num_chains),
      pool(grain_for(given)) {}

lane_decoder::lane_decoder(common& shared)
    : d_shared(shared), d_problem(shared.problem), d_num_lanes(shared.kernel.num_lanes),
      d_taker(shared.pool), d_state(shared.graph, d_num_lanes) {
    d_chosen.reserve(shared.graph.columns.size());
}

void lane_decoder::serve() {
    for (fill_lanes(); d_busy != 0; fill_lanes())
        iterate();
}

void lane_decoder::fill_lanes() {
    for (size_t lane = 0; lane < d_num_lanes; ++lane) {
        while ((d_busy & only(lane)) == 0) {
            const std::optional<shot_pool::ticket> ticket = d_taker.take();
            if (!ticket)
                return;
            start_shot(lane, *ticket);
        }
    }
}

void lane_decoder::start_shot(size_t lane, const shot_pool::ticket& ticket) {
    d_lanes[lane] = {ticket};
    if (ticket.shots->stop.raised())
        return vacate(lane);
    predict(ticket, {});
    if (!load_syndrome(lane, detectors_of(ticket, d_problem.frame)))
        return finish(lane, shot_status::solved);
    d_busy |= only(lane);
    d_state.starting_shot |= only(lane);
    start_leg(lane, 0);
}

bool lane_decoder::load_syndrome(size_t lane, const uint8_t* detectors) {
    const syndrome_map frame = d_problem.frame;
    lane_set* syndromes = d_state.syndromes.data();
    unsigned any = 0;
    for (uint32_t check = 0; check < frame.num_checks; ++check) {
        const unsigned bit = frame.syndrome(detectors, check);
        syndromes[check] = (syndromes[check] & ~only(lane)) | bit << lane;
        any |= bit;
    }
    return any != 0;
}

void lane_decoder::start_leg(size_t lane, uint32_t leg) {
    progress& now = d_lanes[lane];
    now.leg = leg;
    now.leg_iterations = 0;
    d_state.starting_leg |= only(lane);
    if (leg == 0 && d_problem.legs.starts_with_gamma0)
        return;
    d_state.with_gammas |= only(lane);
    d_shared.gammas.copy(now.ticket.shots->chain, leg, d_state.gammas.get() + lane, d_num_lanes);
}

void lane_decoder::iterate() {
    for (size_t lane = 0; lane < d_num_lanes; ++lane)
        d_state.alphas[lane] = d_problem.alpha(d_lanes[lane].leg_iterations);
    // Left to run on, an empty lane could reach subnormal numbers, which slow all lanes.
    const lane_set empty = ~d_busy & ((1U << d_num_lanes) - 1);
    d_state.starting_leg |= empty;
    d_state.starting_shot |= empty;
    const lane_set satisfied = d_shared.kernel.sweep(d_shared.graph, d_state);
    d_state.starting_leg = d_state.starting_shot = 0;

    for (lane_set left = d_busy; left != 0; left &= left - 1) {
        const size_t lane = std::countr_zero(left);
        progress& now = d_lanes[lane];
        ++now.iterations;
        const bool is_last = ++now.leg_iterations == d_problem.legs.iterations_of(now.leg);
        const bool converged = (satisfied & only(lane)) != 0 &&
                               (is_last || now.leg_iterations % d_shared.iterations_per_test == 0);
        if (now.ticket.shots->stop.raised())
            vacate(lane);
        else if (converged || is_last)
            end_leg(lane, converged);
    }
}

void lane_decoder::end_leg(size_t lane, bool converged) {
    progress& now = d_lanes[lane];
    if (converged) {
        list_chosen(lane);
        int64_t weight = 0;
        for (const uint32_t column : d_chosen)
            weight += d_problem.weights[column];
        if (now.num_converged++ == 0 || weight < now.best_weight) {
            now.best_weight = weight;
            predict(now.ticket, d_chosen);
        }
    } else if (now.leg == 0) {
        if (d_problem.frame.breaks_a_rule(detectors_of(now.ticket, d_problem.frame), 0, 1))
            return finish(lane, shot_status::unexplained);
        list_chosen(lane);
        predict(now.ticket, d_chosen);
    }
    if (now.num_converged >= d_problem.legs.enough_after(now.leg))
        return finish(lane, now.num_converged > 0 ? shot_status::solved : shot_status::gave_up);
    start_leg(lane, now.leg + 1);
}

void lane_decoder::list_chosen(size_t lane) {
    constexpr size_t places_per_word = sizeof(uint64_t) / sizeof(lane_set);
    // The masks of four columns are tested at once, since few columns are chosen.
    const uint64_t in_each_place = uint64_t{0x0001'0001'0001'0001} << lane;
    const std::span<const lane_set> chosen = d_state.chosen;
    d_chosen.clear();
    for (size_t first = 0; first < chosen.size(); first += places_per_word) {
        uint64_t word = 0;
        std::memcpy(&word, &chosen[first], sizeof(word));
        for (word &= in_each_place; word != 0; word &= word - 1)
            d_chosen.push_back(d_shared.graph.columns[first + std::countr_zero(word) / most_lanes]);
    }
}

void lane_decoder::predict(const shot_pool::ticket& ticket,
                           std::span<const uint32_t> columns) const {
    if (ticket.shots->observables == nullptr)
        return;
    const syndrome_map& frame = d_problem.frame;
    uint8_t* prediction = ticket.shots->observables + ticket.shot * frame.observable_bytes;
    std::copy_n(frame.certain_observables, frame.observable_bytes, prediction);
    const util::csr_view flips = d_problem.observables;
    for (const uint32_t column : columns)
        for (uint32_t at = flips.begin(column); at < flips.end(column); ++at)
            util::atomic_flip_bit(prediction, flips.entries[at]);
}

void lane_decoder::finish(size_t lane, shot_status status) {
    const progress& now = d_lanes[lane];
    const batch& shots = *now.ticket.shots;
    write_result(shots, now.ticket.shot, status, static_cast<double>(now.best_weight) * weight_unit,
                 now.iterations);
    const layout& graph = d_shared.graph;
    if (wants_marginals(shots, status))
        for (size_t position = 0; position < graph.columns.size(); ++position)
            shots.marginals[d_problem.marginal_index(now.ticket.shot, graph.columns[position])] =
                now.iterations > 0 ? d_state.marginals[position * d_num_lanes + lane]
                                   : graph.priors[position];
    vacate(lane);
}

void lane_decoder::vacate(size_t lane) {
    d_busy &= ~only(lane);
    d_state.with_gammas &= ~only(lane);
    d_taker.finish(d_lanes[lane].ticket);
}

} // namespace gr::qec::decode::bp::simd
