#include "decode/relay_bp/packed_plan.h"

#include "decode/relay_bp/packed_kernel.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::decode::relay {
namespace {

// With these bounds no sum reaches half precision's largest number, 65,504:
// |memory term| + |messages| <= 2 * 16,384 + 3 * 50 + 150 * 200.
constexpr float message_limit = 200;
constexpr float marginal_limit = 16'384;
constexpr float most_half_gamma = 2;
constexpr float most_scaled_degree = 150;
/// Messages must be able to outweigh a prior several times over.
constexpr double most_prior = message_limit / 4;

size_t longest_row(const gpu::sparse_rows& rows) {
    size_t longest = 0;
    for (size_t row = 0; row < rows.size(); ++row)
        longest = std::max(longest, rows[row].size());
    return longest;
}

float strongest_gamma(const problem& problem) {
    const schedule& legs = problem.legs;
    float strongest = std::max({std::abs(legs.gamma0), std::abs(legs.gamma_low),
                                std::abs(legs.gamma_low + legs.gamma_span)});
    for (const float gamma : problem.given_gammas)
        strongest = std::max(strongest, std::abs(gamma));
    return strongest;
}

} // namespace

std::string why_not_half(const problem& problem) {
    if (problem.is_sum_product)
        return "half precision has min-sum only";
    if (problem.iterations_per_test > 1 || !problem.legs.starts_with_gamma0)
        return "half precision tests every iteration, and starts with one memory strength";
    const size_t column_degree = longest_row(problem.checks);
    const size_t check_degree =
        longest_row(gpu::transposed(problem.checks, problem.frame.sources.size()));
    if (check_degree > most_check_degree)
        return fmt::format("a detector has {} errors, and half precision takes {}", check_degree,
                           most_check_degree);
    if (static_cast<float>(column_degree) * std::ranges::max(problem.alphas) > most_scaled_degree)
        return fmt::format("an error on {} detectors could overflow half precision", column_degree);
    if (strongest_gamma(problem) > most_half_gamma)
        return fmt::format("a memory strength beyond {} could overflow half precision",
                           most_half_gamma);
    if (problem.limit > most_prior &&
        std::ranges::any_of(problem.priors, [](double prior) { return prior > most_prior; }))
        return fmt::format("a probability below {:.0e} is beyond half precision",
                           std::exp(-most_prior));
    return "";
}

#if QEC_WITH_CUDA
namespace {

packed_view sizes_of(const packed_layout& layout, const problem_view& problem) {
    return {.problem = problem,
            .num_runs = static_cast<uint32_t>(layout.runs.size()),
            .num_places = static_cast<uint32_t>(layout.columns.size()),
            .num_check_tiles = static_cast<uint32_t>(layout.check_tiles.size()),
            .first_padding_slot = layout.first_padding_slot,
            .num_slots = layout.num_slots};
}

size_t shared_bytes(const packed_view& graph, bool is_on_chip) {
    return sizeof(uint32_t) *
           ((is_on_chip ? graph.state_words() : 0) + size_t{2} * graph.prediction_words());
}

std::vector<uint32_t> two_steps_a_word(const std::vector<uint32_t>& visits) {
    std::vector<uint32_t> words;
    for (size_t first = 0; first < visits.size(); first += size_t{2} * warp_lanes)
        for (size_t at = first; at < first + warp_lanes; ++at)
            words.push_back(visits[at] | visits[at + warp_lanes] << 16);
    return words;
}

packed_view upload(const problem& problem, const gpu::device& device, gpu::tables& into) {
    const problem_view common = problem.upload(into);
    const auto fits = [&](const packed_layout& layout) {
        return layout.num_slots <= 1U << 16 &&
               fits_on_chip(shared_bytes(sizes_of(layout, common), true), device);
    };
    packed_layout layout = lay_out(problem.checks, common.frame.num_checks, false);
    if (fits(layout))
        if (packed_layout banked = lay_out(problem.checks, common.frame.num_checks, true);
            fits(banked))
            layout = std::move(banked);

    packed_view graph = sizes_of(layout, common);
    graph.is_on_chip = fits(layout);
    graph.message_limit = std::min(problem.limit, message_limit);
    graph.marginal_limit = std::min(problem.limit, marginal_limit);
    std::vector<float> priors;
    for (const uint32_t column : layout.columns)
        priors.push_back(std::min(column == absent ? 1 : static_cast<float>(problem.priors[column]),
                                  problem.limit));
    std::vector<uint32_t> sources;
    for (const uint32_t check : layout.checks)
        sources.push_back(check == absent ? absent : problem.frame.sources[check]);
    graph.runs = into.upload(layout.runs);
    graph.columns = into.upload(layout.columns);
    graph.priors = into.upload(priors);
    graph.check_tiles = into.upload(layout.check_tiles);
    graph.sources = into.upload(sources);
    graph.visits = into.upload(graph.is_on_chip ? two_steps_a_word(layout.visits) : layout.visits);
    return graph;
}

/// Enough warps to keep every check tile's visits in registers, and to fill a multiprocessor with
/// as many blocks as its shared memory holds.
uint32_t num_warps(const packed_view& graph, const gpu::device& device) {
    if (!graph.is_on_chip)
        return most_packed_warps;
    const size_t blocks = device.properties().shared_bytes / shared_bytes(graph, true);
    const size_t wanted = std::max<size_t>(gpu::groups_of(resident_tiles, graph.num_check_tiles),
                                           gpu::groups_of<size_t>(blocks, most_packed_warps));
    return std::min<size_t>(std::bit_ceil(wanted), most_packed_warps);
}

} // namespace

std::unique_ptr<plan> make_packed_plan(const problem& problem, gpu::device& device) {
    gpu::tables tables(device);
    const packed_view graph = upload(problem, device, tables);
    const grid shape{.num_threads = warp_lanes * num_warps(graph, device),
                     .shared_bytes = shared_bytes(graph, graph.is_on_chip),
                     .scratch_words =
                         graph.num_places + (graph.is_on_chip ? 0 : graph.state_words())};
    auto made = std::make_unique<grid_plan<packed_core>>(device, std::move(tables), graph, shape,
                                                         load_packed(device, graph, shape),
                                                         launch_packed, problem.num_edges());
    made->method =
        fmt::format("half precision in {} memory", graph.is_on_chip ? "shared" : "global");
    return made;
}
#endif

} // namespace gr::qec::decode::relay
