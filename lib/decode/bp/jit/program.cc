// Writes shape.h, the generated header that specialises Relay-BP's JIT kernel for one layout and
// problem. The names here must match those that the .cuh files use, and phases.cuh says what each
// means.

#include "decode/bp/jit/program.h"

#include "decode/bp/half_limits.h"
#include "decode/bp/jit/fitting.h"

#include <fmt/format.h>

namespace gr::qec::decode::bp::jit {
namespace {

/// The steps of a check update that share one stored prefix minimum. Longer groups save registers,
/// and cost a few more minima.
constexpr size_t steps_per_group = 4;

/// Whether a marginal can reach its limit. A marginal is its prior plus a geometric series of
/// messages, whose ratio is the memory strength.
bool needs_marginal_clip(const problem& problem, const seat_shape& shape) {
    const float gamma = strongest_gamma(problem);
    const float messages = static_cast<float>(shape.capacities.front() + 1) *
                           message_limit_of(problem) * std::ranges::max(problem.alphas);
    constexpr float rounding = 1.25;
    return gamma > 0.9F ||
           rounding * (most_prior + messages / (1 - gamma)) > marginal_limit_of(problem);
}

} // namespace

gpu::program program_for(const layout& fitted, const problem& problem, bool is_resident,
                         int compute_capability) {
    const seating& seats = fitted.seats;
    std::string shape = fmt::format("#define QEC_PARTS {}\n"
                                    "namespace gr::qec::decode::bp::jit {{\n",
                                    seats.num_parts);
    const std::pair<const char*, size_t> numbers[] = {
        {"num_parts", seats.num_parts},
        {"num_warps", seats.num_warps},
        {"num_tiles", seats.num_tiles},
        {"num_owned", seats.shape.num_owned()},
        {"num_steps", seats.shape.num_steps},
        {"most_lanes", seats.shape.most_lanes},
        {"slot_quads", seats.slot_quads()},
        {"unused_pairs", util::ceil_div(fitted.unused_slots.num_rows(), 2U)},
        {"parcel_rows", fitted.parcel_rows},
        {"first_padding_slot", fitted.first_padding_slot},
        {"end_padding_slot", fitted.first_ghost_slot},
        {"num_slots", fitted.num_slots},
        {"flip_words", util::ceil_div(problem.frame.certain_observables.size(), sizeof(word))},
        {"blocks_per_processor", is_resident ? 1 : blocks_per_processor(fitted)},
        {"group", seats.num_tiles == 1 ? 1 : steps_per_group}};
    for (const auto& [name, value] : numbers)
        shape += fmt::format("constexpr word {} = {};\n", name, value);

    const auto is_set = [](uint8_t byte) { return byte != 0; };
    const std::pair<const char*, bool> flags[] = {
        {"is_resident", is_resident},
        {"writes_marginals", problem.writes_marginals},
        {"clips_marginals", needs_marginal_clip(problem, seats.shape)},
        // On the quick path an empty column has the first leg's strength too, and must stay far
        // from being chosen.
        {"has_quick_first_leg",
         std::abs(problem.legs.gamma0) <= 0.9F && std::ranges::max(problem.alphas) <= 2},
        {"has_even_odds", std::min<double>(std::ranges::min(problem.priors), problem.limit) < 1e-3},
        {"has_alpha_ramp", problem.alphas.size() > 1},
        {"has_certain_flips", std::ranges::any_of(problem.frame.certain_observables, is_set)}};
    for (const auto& [name, value] : flags)
        shape += fmt::format("constexpr bool {} = {};\n", name, value);

    shape += fmt::format("constexpr double weight_unit = {:a};\n", weight_unit);
    shape += "QEC_INLINE constexpr word first_slot(word owned) { return";
    for (uint32_t owned = 0; owned < seats.shape.num_owned(); ++owned)
        shape += fmt::format(" owned == {} ? {} :", owned, seats.first_slots[owned]);
    shape += fmt::format(" {}; }}\n}}\n", seats.first_slots.back());

    gpu::program made{kernel_files(), "decode/bp/jit/kernel.cuh", compute_capability};
    made.files["shape.h"] = shape;
    return made;
}

} // namespace gr::qec::decode::bp::jit
