// Builds the tables that Relay-BP's JIT kernel reads, and copies them to the GPU. It converts
// priors and parameters to half precision, and puts them in the order of the threads that use them.

#include "decode/bp/jit/tables.h"

#include "decode/bp/half_limits.h"

#include <cuda_fp16.h>

#include <bit>

namespace gr::qec::decode::bp::jit {
namespace {

static_assert(inverted == syndrome_map::inverted && nothing == absent);

/// The prior of a column that only fills a thread's shape. It is so large that the column is never
/// chosen, and its message is never the smallest.
constexpr float empty_prior = 8192;

/// The bits of the value in half precision.
word half_bits(float value) { return __half_raw(__float2half_rn(value)).x; }
/// The same bits in both halves of a word.
word doubled(float value) { return half_bits(value) * 0x1'0001; }

/// Uploads the tables of each thread's checks, priors, slots and halo packets.
void add_seats(const layout& fitted, const problem& problem, gpu::arena& into,
               model_tables& model) {
    const seating& seats = fitted.seats;
    const uint32_t num_owned = seats.shape.num_owned();
    std::vector<std::vector<uint32_t>> priors(
        seats.num_parts, std::vector<uint32_t>(size_t{seats.seats_per_part()} * num_owned));
    std::vector<word> sources;
    std::vector<word> lanes;
    for (uint32_t seat = 0; seat < seats.checks.size(); ++seat) {
        const uint32_t check = seats.checks[seat];
        const bool is_first = check != absent && seats.first_seats[check] == seat;
        sources.push_back(is_first ? problem.frame.sources[check] : nothing);
        lanes.push_back(check != absent ? seats.lanes[check] : 1);
        for (uint32_t owned = 0; owned < num_owned; ++owned) {
            const uint32_t column = seats.columns[size_t{seat} * num_owned + owned];
            const size_t row = seats.tile_of(seat) * num_owned + owned;
            priors[seats.part_of(seat)][row * seats.num_threads() + seats.thread_of(seat)] =
                half_bits(column == absent ? empty_prior
                                           : std::min(static_cast<float>(problem.priors[column]),
                                                      problem.limit));
        }
    }
    model.visits = into.upload(fitted.visits.paired(0));
    model.unused_slots = into.upload(fitted.unused_slots.paired(fitted.spare_slot));
    model.priors = into.upload(thread_table(priors, seats.num_threads(), 0).paired(0));
    model.sources = into.upload(sources);
    model.lanes_per_check = into.upload(lanes);
    model.sizes = into.upload(fitted.sizes);
    model.parcel_places = into.upload(fitted.parcel_places);
    model.parcel_sources = into.upload(fitted.parcel_sources);
}

/// Uploads the tables that have an entry for each column position, and draws the memory strengths.
void add_places(const layout& fitted, const problem& problem, gpu::device& device, gpu::arena& into,
                model_tables& model) {
    const seating& seats = fitted.seats;
    const size_t num_places = fitted.num_places();
    const size_t flip_bytes =
        util::round_up(problem.frame.certain_observables.size(), sizeof(word));
    std::vector<uint32_t> columns(num_places, absent);
    std::vector<uint8_t> flips(num_places * flip_bytes);
    std::vector<long long> weights(num_places);
    std::vector<word> errors(num_places, nothing);
    for (uint32_t at = 0; at < seats.columns.size(); ++at) {
        const uint32_t column = seats.columns[at];
        if (column == absent)
            continue;
        const uint32_t place =
            fitted.place_of(at / seats.shape.num_owned(), at % seats.shape.num_owned());
        columns[place] = column;
        errors[place] = problem.errors[column];
        weights[place] = problem.weight_of(column);
        for (const uint32_t observable : problem.observables[column])
            util::flip_bit(&flips[place * flip_bytes], observable);
    }
    model.flips = reinterpret_cast<const word*>(into.upload(flips));
    model.weights = into.upload(weights);
    model.errors = into.upload(errors);
    model.num_errors = problem.num_errors;

    auto* gammas = into.zeros<uint16_t>(num_gamma_rows(problem) * num_places);
    const problem_view view{
        {.errors = into.upload(problem.errors)}, problem.legs, into.upload(problem.given_gammas)};
    const std::unique_ptr<gpu::queue> setup = device.make_queue();
    draw_gammas(*setup, view, into.upload(columns), num_places, num_gamma_rows(problem), gammas);
    setup->finish();
    model.gammas = gammas;
}

/// Sets the schedule of the legs, the scaling factors and the clipping limits.
void add_schedule(const problem& problem, gpu::arena& into, model_tables& model) {
    const schedule& legs = problem.legs;
    std::vector<word> alphas(problem.alphas.size());
    std::ranges::transform(problem.alphas, alphas.begin(), doubled);
    model.legs = legs;
    model.alphas = into.upload(alphas);
    model.num_alphas = alphas.size();
    model.last_alpha = alphas.back();
    model.gamma0 = doubled(legs.gamma0);
    // The lowest bit of a message is not part of its value.
    model.message_limit = doubled(message_limit_of(problem)) & ~0x1'0001U;
    model.marginal_limit = doubled(marginal_limit_of(problem));
    constexpr word passes_per_stop_check = 2048;
    model.stop_mask = passes_per_stop_check - 1;
}

} // namespace

size_t num_gamma_rows(const problem& problem) {
    return 2 + size_t{problem.num_chains} * problem.legs.last_leg;
}

model_tables upload(const layout& fitted, const problem& problem, gpu::device& device,
                    gpu::arena& into) {
    const syndrome_map_tables& frame = problem.frame;
    std::vector<word> rule_sources;
    for (const uint32_t check : frame.rules.entries)
        rule_sources.push_back(frame.sources[check]);
    model_tables model{.detector_bytes = static_cast<word>(frame.detector_bytes),
                       .observable_bytes = static_cast<word>(frame.certain_observables.size()),
                       .certain_observables = into.upload(frame.certain_observables),
                       .rule_starts = into.upload(frame.rules.starts),
                       .rule_sources = into.upload(rule_sources),
                       .num_rules = static_cast<word>(frame.rules.size())};
    add_seats(fitted, problem, into, model);
    add_places(fitted, problem, device, into, model);
    add_schedule(problem, into, model);
    return model;
}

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
