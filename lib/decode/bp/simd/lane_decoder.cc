// Takes each SIMD lane of a host thread through Relay-BP. All lanes run each iteration together.
// Between iterations, a lane whose leg has ended starts its next leg, or writes its result and
// takes a new shot from the pool. A leg is one run of BP with one set of memory strengths. Each
// thread has a lane_decoder, and all threads have one shared_state, with the graph and the pool.

#include "decode/bp/simd/lane_decoder.h"

#include <bit>
#include <cstring>

namespace gr::qec::decode::bp::simd {
namespace {

/// The set that has only that lane.
lane_set lane_bit(size_t lane) { return 1U << lane; }

/// How many shots a thread takes from the pool at once: enough to make the pool's mutex cheap.
size_t grain_for(const problem& problem) {
    constexpr size_t edges_per_chunk = 1 << 17;
    constexpr size_t min_cost_in_edges = 1 << 9;
    return 1 + edges_per_chunk / (problem.num_edges() + min_cost_in_edges);
}

/// The shot's row of packed detectors.
const uint8_t* detectors_of(const shot_pool::shot_handle& handle, const syndrome_map& map) {
    return handle.shots->detectors + handle.shot * map.detector_bytes;
}

} // namespace

shared_state::shared_state(const bp::problem& source, sweeper best)
    : problem(source.upload(memory)), graph(source), kernel(best),
      iterations_per_test(source.iterations_per_test), gammas(problem, graph, source.num_members),
      pool(grain_for(source)) {}

lane_decoder::lane_decoder(shared_state& shared)
    : d_shared(shared), d_problem(shared.problem), d_num_lanes(shared.kernel.num_lanes),
      d_consumer(shared.pool), d_state(shared.graph, d_num_lanes) {
    d_chosen.reserve(shared.graph.columns.size());
}

/// Decodes until the pool has no shot left to take and every lane is empty.
void lane_decoder::serve() {
    for (fill_lanes(); d_busy != 0; fill_lanes())
        iterate();
}

void lane_decoder::fill_lanes() {
    for (size_t lane = 0; lane < d_num_lanes; ++lane) {
        while ((d_busy & lane_bit(lane)) == 0) {
            const std::optional<shot_pool::shot_handle> handle = d_consumer.take();
            if (!handle)
                return;
            start_shot(lane, *handle);
        }
    }
}

void lane_decoder::start_shot(size_t lane, const shot_pool::shot_handle& handle) {
    d_lanes[lane] = {handle};
    if (handle.shots->stop.raised())
        return release_lane(lane);
    predict(handle, {});
    if (!load_syndrome(lane, detectors_of(handle, d_problem.syndrome_map)))
        return finish(lane, shot_status::solved);
    d_busy |= lane_bit(lane);
    d_state.starting_shot |= lane_bit(lane);
    start_leg(lane, 0);
}

bool lane_decoder::load_syndrome(size_t lane, const uint8_t* detectors) {
    const syndrome_map map = d_problem.syndrome_map;
    lane_set* syndromes = d_state.syndromes.data();
    unsigned any = 0;
    for (uint32_t check = 0; check < map.num_checks; ++check) {
        const unsigned bit = map.syndrome(detectors, check);
        syndromes[check] = (syndromes[check] & ~lane_bit(lane)) | bit << lane;
        any |= bit;
    }
    return any != 0;
}

void lane_decoder::start_leg(size_t lane, uint32_t leg) {
    progress& now = d_lanes[lane];
    now.leg = leg;
    now.leg_iterations = 0;
    d_state.starting_leg |= lane_bit(lane);
    if (leg == 0 && d_problem.legs.starts_with_gamma0)
        return;
    d_state.with_gammas |= lane_bit(lane);
    d_shared.gammas.copy(now.handle.shots->chain, leg, d_state.gammas.get() + lane, d_num_lanes);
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
        const bool converged = (satisfied & lane_bit(lane)) != 0 &&
                               (is_last || now.leg_iterations % d_shared.iterations_per_test == 0);
        if (now.handle.shots->stop.raised())
            release_lane(lane);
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
            predict(now.handle, d_chosen);
        }
    } else if (now.leg == 0) {
        if (d_problem.syndrome_map.breaks_a_rule(detectors_of(now.handle, d_problem.syndrome_map),
                                                 0, 1))
            return finish(lane, shot_status::unexplained);
        list_chosen(lane);
        predict(now.handle, d_chosen);
    }
    if (now.num_converged >= d_problem.legs.solutions_needed_after(now.leg))
        return finish(lane, now.num_converged > 0 ? shot_status::solved : shot_status::gave_up);
    start_leg(lane, now.leg + 1);
}

/// Lists, in `d_chosen`, the columns that the lane has chosen as errors.
void lane_decoder::list_chosen(size_t lane) {
    constexpr size_t positions_per_word = sizeof(uint64_t) / sizeof(lane_set);
    // The masks of four columns are tested at once, since few columns are chosen.
    const uint64_t lane_bits = uint64_t{0x0001'0001'0001'0001} << lane;
    const std::span<const lane_set> chosen = d_state.chosen;
    d_chosen.clear();
    for (size_t first = 0; first < chosen.size(); first += positions_per_word) {
        uint64_t word = 0;
        std::memcpy(&word, &chosen[first], sizeof(word));
        for (word &= lane_bits; word != 0; word &= word - 1)
            d_chosen.push_back(d_shared.graph.columns[first + std::countr_zero(word) / max_lanes]);
    }
}

/// Writes the shot's observables for that set of errors.
void lane_decoder::predict(const shot_pool::shot_handle& handle,
                           std::span<const uint32_t> columns) const {
    if (handle.shots->observables == nullptr)
        return;
    const syndrome_map& map = d_problem.syndrome_map;
    uint8_t* prediction = handle.shots->observables + handle.shot * map.observable_bytes;
    std::copy_n(map.deterministic_observables, map.observable_bytes, prediction);
    const util::csr_view flips = d_problem.observables;
    for (const uint32_t column : columns)
        for (uint32_t at = flips.begin(column); at < flips.end(column); ++at)
            util::atomic_flip_bit(prediction, flips.entries[at]);
}

void lane_decoder::finish(size_t lane, shot_status status) {
    const progress& now = d_lanes[lane];
    const batch& shots = *now.handle.shots;
    write_result(shots, now.handle.shot, status, static_cast<double>(now.best_weight) * weight_unit,
                 now.iterations);
    const layout& graph = d_shared.graph;
    if (wants_marginals(shots, status))
        for (size_t position = 0; position < graph.columns.size(); ++position)
            shots.marginals[d_problem.marginal_index(now.handle.shot, graph.columns[position])] =
                now.iterations > 0 ? d_state.marginals[position * d_num_lanes + lane]
                                   : graph.prior_llrs[position];
    release_lane(lane);
}

void lane_decoder::release_lane(size_t lane) {
    d_busy &= ~lane_bit(lane);
    d_state.with_gammas &= ~lane_bit(lane);
    d_consumer.finish(d_lanes[lane].handle);
}

} // namespace gr::qec::decode::bp::simd
