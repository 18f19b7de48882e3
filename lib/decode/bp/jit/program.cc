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
bool needs_marginal_clip(const problem& problem, const vthread_shape& shape) {
    const float gamma = max_gamma_magnitude(problem);
    const float messages = static_cast<float>(shape.capacities.front() + 1) *
                           message_limit_of(problem) * std::ranges::max(problem.alphas);
    constexpr float rounding = 1.25;
    return gamma > 0.9F ||
           rounding * (max_prior_llr + messages / (1 - gamma)) > marginal_limit_of(problem);
}

} // namespace

gpu::program program_for(const layout& jit_layout, const problem& problem, bool is_persistent,
                         gpu::generation generation) {
    const thread_assignment& assignment = jit_layout.assignment;
    std::string shape = fmt::format("#define QEC_CLUSTER_SIZE {}\n"
                                    "namespace gr::qec::decode::bp::jit {{\n",
                                    assignment.cluster_size);
    const std::pair<const char*, size_t> numbers[] = {
        {"cluster_size", assignment.cluster_size},
        {"num_warps", assignment.num_warps},
        {"num_tiles", assignment.num_tiles},
        {"num_owned", assignment.shape.num_owned()},
        {"num_steps", assignment.shape.num_steps},
        {"max_lanes", assignment.shape.max_lanes},
        {"slot_quads", assignment.slot_quads()},
        {"unused_pairs", util::ceil_div(jit_layout.unused_slots.num_rows(), 2U)},
        {"packet_rows", jit_layout.packet_rows},
        {"first_padding_slot", jit_layout.first_padding_slot},
        {"end_padding_slot", jit_layout.first_ghost_slot},
        {"num_slots", jit_layout.num_slots},
        {"flip_words",
         util::ceil_div(problem.syndrome_map.deterministic_observables.size(), sizeof(word))},
        {"blocks_per_processor", is_persistent ? 1 : blocks_per_processor(jit_layout)},
        {"steps_per_prefix", assignment.num_tiles == 1 ? 1 : steps_per_group}};
    for (const auto& [name, value] : numbers)
        shape += fmt::format("constexpr word {} = {};\n", name, value);

    const auto is_set = [](uint8_t byte) { return byte != 0; };
    const std::pair<const char*, bool> flags[] = {
        {"is_persistent", is_persistent},
        {"has_shared_padding", jit_layout.has_shared_padding},
        {"writes_marginals", problem.writes_marginals},
        {"clips_marginals", needs_marginal_clip(problem, assignment.shape)},
        // On the quick path an empty column has the first leg's strength too, and must stay far
        // from being chosen.
        {"has_quick_first_leg",
         std::abs(problem.legs.gamma0) <= 0.9F && std::ranges::max(problem.alphas) <= 2},
        {"has_even_odds",
         std::min<double>(std::ranges::min(problem.prior_llrs), problem.limit) < 1e-3},
        {"has_alpha_ramp", problem.alphas.size() > 1},
        {"has_deterministic_flips",
         std::ranges::any_of(problem.syndrome_map.deterministic_observables, is_set)}};
    for (const auto& [name, value] : flags)
        shape += fmt::format("constexpr bool {} = {};\n", name, value);

    shape += fmt::format("constexpr double weight_unit = {:a};\n", weight_unit);
    shape += "QEC_INLINE constexpr word first_slot(word owned) { return";
    for (uint32_t owned = 0; owned < assignment.shape.num_owned(); ++owned)
        shape += fmt::format(" owned == {} ? {} :", owned, assignment.first_slots[owned]);
    shape += fmt::format(" {}; }}\n}}\n", assignment.first_slots.back());

    gpu::program result{kernel_files(), "decode/bp/jit/kernel.cuh", generation.actual};
    result.files["generation.h"] =
        fmt::format("#define QEC_COMPUTE_CAPABILITY {}\n", generation.usable);
    result.files["shape.h"] = shape;
    return result;
}

} // namespace gr::qec::decode::bp::jit
