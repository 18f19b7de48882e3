// Builds the tables that Relay-BP's JIT kernel reads, and copies them to the GPU. It converts
// priors and parameters to half precision, and puts them in the order of the threads that use them.
//
// A virtual thread is one lane's share of a check, with the columns that it keeps in registers. A
// tile is 32 virtual threads, which a warp runs together. A slot is a word of shared memory that
// holds an edge's message, and a halo packet carries copies of slots to another block of the
// cluster. A position is a column's index in the order of the threads.

#include "decode/bp/jit/tables.h"

#include "decode/bp/half_limits.h"

#include <cuda_fp16.h>

#include <bit>

namespace gr::qec::decode::bp::jit {
namespace {

static_assert(inverted == syndrome_map::inverted && nothing == absent);

/// The prior of a column that only fills a thread's shape. It is so large that the column is never
/// chosen, and its message is never the smallest.
constexpr float empty_prior_llr = 8192;

/// The bits of the value in half precision.
word half_bits(float value) { return __half_raw(__float2half_rn(value)).x; }
/// The value in half precision, in both halves of a word.
word broadcast(float value) { return half_bits(value) * 0x1'0001; }

/// Uploads the tables of each thread's checks, priors, slots and halo packets.
void add_thread_tables(const layout& jit_layout, const problem& problem, gpu::arena& into,
                       model_tables& model) {
    const thread_assignment& assignment = jit_layout.assignment;
    const uint32_t num_owned = assignment.shape.num_owned();
    std::vector<std::vector<uint32_t>> prior_llrs(
        assignment.cluster_size,
        std::vector<uint32_t>(size_t{assignment.vthreads_per_block()} * num_owned));
    std::vector<word> sources;
    std::vector<word> lanes;
    for (uint32_t vthread = 0; vthread < assignment.checks.size(); ++vthread) {
        const uint32_t check = assignment.checks[vthread];
        const bool is_first = check != absent && assignment.first_vthreads[check] == vthread;
        sources.push_back(is_first ? problem.syndrome_map.sources[check] : nothing);
        lanes.push_back(check != absent ? assignment.lanes[check] : 1);
        for (uint32_t owned = 0; owned < num_owned; ++owned) {
            const uint32_t column = assignment.columns[size_t{vthread} * num_owned + owned];
            const size_t row = assignment.tile_of(vthread) * num_owned + owned;
            prior_llrs[assignment.block_of(vthread)]
                      [row * assignment.num_threads() + assignment.thread_of(vthread)] =
                          half_bits(column == absent
                                        ? empty_prior_llr
                                        : std::min(static_cast<float>(problem.prior_llrs[column]),
                                                   problem.limit));
        }
    }
    model.check_slots = into.upload(jit_layout.check_slots.paired(0));
    model.unused_slots = into.upload(jit_layout.unused_slots.paired(jit_layout.spare_slot));
    model.prior_llrs = into.upload(thread_table(prior_llrs, assignment.num_threads(), 0).paired(0));
    model.sources = into.upload(sources);
    model.lanes_per_check = into.upload(lanes);
    model.sizes = into.upload(jit_layout.sizes);
    model.packet_destinations = into.upload(jit_layout.packet_destinations);
    model.packet_sources = into.upload(jit_layout.packet_sources);
}

/// Uploads the tables that have an entry for each column position, and draws the memory strengths.
void add_position_tables(const layout& jit_layout, const problem& problem, gpu::device& device,
                         gpu::arena& into, model_tables& model) {
    const thread_assignment& assignment = jit_layout.assignment;
    const size_t num_positions = jit_layout.num_positions();
    const size_t flip_bytes =
        util::round_up(problem.syndrome_map.deterministic_observables.size(), sizeof(word));
    std::vector<uint32_t> columns(num_positions, absent);
    std::vector<uint8_t> flips(num_positions * flip_bytes);
    std::vector<long long> weights(num_positions);
    std::vector<word> errors(num_positions, nothing);
    for (uint32_t at = 0; at < assignment.columns.size(); ++at) {
        const uint32_t column = assignment.columns[at];
        if (column == absent)
            continue;
        const uint32_t position = jit_layout.position_of(at / assignment.shape.num_owned(),
                                                         at % assignment.shape.num_owned());
        columns[position] = column;
        errors[position] = problem.errors[column];
        weights[position] = problem.weight_of(column);
        for (const uint32_t observable : problem.observables[column])
            util::flip_bit(&flips[position * flip_bytes], observable);
    }
    model.flips = reinterpret_cast<const word*>(into.upload(flips));
    model.weights = into.upload(weights);
    model.errors = into.upload(errors);
    model.num_errors = problem.num_errors;

    auto* gammas = into.zeros<uint16_t>(num_gamma_rows(problem) * num_positions);
    const problem_view view{{.errors = into.upload(problem.errors)},
                            problem.legs,
                            into.upload(problem.explicit_gammas)};
    const std::unique_ptr<gpu::queue> setup = device.make_queue();
    draw_gammas(*setup, view, into.upload(columns), num_positions, num_gamma_rows(problem), gammas);
    setup->finish();
    model.gammas = gammas;
}

/// Sets the schedule of the legs, the scaling factors and the clipping limits.
void add_schedule(const problem& problem, gpu::arena& into, model_tables& model) {
    const schedule& legs = problem.legs;
    std::vector<word> alphas(problem.alphas.size());
    std::ranges::transform(problem.alphas, alphas.begin(), broadcast);
    model.legs = legs;
    model.alphas = into.upload(alphas);
    model.num_alphas = alphas.size();
    model.last_alpha = alphas.back();
    model.gamma0 = broadcast(legs.gamma0);
    // The lowest bit of a message is not part of its value.
    model.message_limit = broadcast(message_limit_of(problem)) & ~0x1'0001U;
    model.marginal_limit = broadcast(marginal_limit_of(problem));
    constexpr word passes_per_stop_check = 2048;
    model.stop_mask = passes_per_stop_check - 1;
}

} // namespace

/// Returns the rows of the table of memory strengths: one of zeros, one for the first leg, and one
/// for each later leg of each ensemble member.
size_t num_gamma_rows(const problem& problem) {
    return 2 + size_t{problem.num_members} * problem.legs.last_leg;
}

model_tables upload(const layout& jit_layout, const problem& problem, gpu::device& device,
                    gpu::arena& into) {
    const syndrome_map_tables& map = problem.syndrome_map;
    std::vector<word> rule_sources;
    for (const uint32_t check : map.rules.entries)
        rule_sources.push_back(map.sources[check]);
    model_tables model{.detector_bytes = static_cast<word>(map.detector_bytes),
                       .observable_bytes = static_cast<word>(map.deterministic_observables.size()),
                       .deterministic_observables = into.upload(map.deterministic_observables),
                       .rule_starts = into.upload(map.rules.starts),
                       .rule_sources = into.upload(rule_sources),
                       .num_rules = static_cast<word>(map.rules.size())};
    add_thread_tables(jit_layout, problem, into, model);
    add_position_tables(jit_layout, problem, device, into, model);
    add_schedule(problem, into, model);
    return model;
}

/// Returns the batch in the form that NVRTC can compile.
shot_tables tables_of(const batch& shots) {
    return {static_cast<word>(shots.num_shots),
            shots.chain,
            shots.detectors,
            shots.observables,
            shots.status,
            shots.weight,
            shots.iterations,
            shots.stop.word,
            shots.marginals,
            shots.skips_solved_marginals,
            shots.todo.shots,
            shots.todo.count};
}

} // namespace gr::qec::decode::bp::jit
