// The plan of the half2 implementation of Relay-BP. It lays the graph out, decides whether a
// block's state fits in shared memory, and sizes the grid.

#include "decode/bp/half2/plan.h"

#include "decode/bp/half2/kernel.h"
#include "decode/bp/half_limits.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::decode::bp {
namespace {

/// A view that has the layout's sizes, and none of its tables yet.
packed_view sizes_of(const packed_layout& layout, const problem_view& problem) {
    return {.problem = problem,
            .num_runs = static_cast<uint32_t>(layout.runs.size()),
            .num_places = static_cast<uint32_t>(layout.columns.size()),
            .num_check_tiles = static_cast<uint32_t>(layout.check_tiles.size()),
            .first_padding_slot = layout.first_padding_slot,
            .num_slots = layout.num_slots};
}

/// The dynamic shared memory of a block: two predictions, and its state if `is_on_chip`.
size_t shared_bytes(const packed_view& graph, bool is_on_chip) {
    return sizeof(uint32_t) *
           ((is_on_chip ? graph.state_words() : 0) + size_t{2} * graph.prediction_words());
}

/// Packs each lane's 16-bit slot numbers for two consecutive steps into one word.
std::vector<uint32_t> two_steps_a_word(const std::vector<uint32_t>& visits) {
    std::vector<uint32_t> words;
    for (size_t first = 0; first < visits.size(); first += size_t{2} * warp_lanes)
        for (size_t at = first; at < first + warp_lanes; ++at)
            words.push_back(visits[at] | visits[at + warp_lanes] << 16);
    return words;
}

/// Lays the problem out and copies it into the arena. The layout avoids bank conflicts if it then
/// still fits in shared memory.
packed_view upload(const problem& problem, const gpu::device& device, gpu::arena& into) {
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
    graph.message_limit = message_limit_of(problem);
    graph.marginal_limit = marginal_limit_of(problem);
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

/// The warps of a block. They are enough to keep every check tile's slot numbers in registers, and
/// to fill a multiprocessor with as many blocks as its shared memory holds.
uint32_t num_warps(const packed_view& graph, const gpu::device& device) {
    if (!graph.is_on_chip)
        return most_packed_warps;
    const size_t blocks = device.properties().shared_bytes / shared_bytes(graph, true);
    const size_t wanted = std::max<size_t>(util::ceil_div(graph.num_check_tiles, resident_tiles),
                                           util::ceil_div<size_t>(most_packed_warps, blocks));
    return std::min<size_t>(std::bit_ceil(wanted), most_packed_warps);
}

/// Launches as many blocks of the half2 kernel as the GPU holds.
class packed_plan final : public grid_plan {
public:
    packed_plan(const problem& problem, gpu::device& device)
        : grid_plan(device), d_graph(upload(problem, device, d_tables)),
          d_chains(race::of(problem)) {
        grid shape{.num_threads = warp_lanes * num_warps(d_graph, device),
                   .shared_bytes = shared_bytes(d_graph, d_graph.is_on_chip),
                   .scratch_words =
                       d_graph.num_places + (d_graph.is_on_chip ? 0 : d_graph.state_words())};
        shape.num_blocks = load_packed(device, d_graph, shape) * device.properties().num_processors;
        set_shape(shape, problem.num_edges());
        method =
            fmt::format("half precision in {} memory", d_graph.is_on_chip ? "shared" : "global");
    }

    std::unique_ptr<core_holder> make_core(const batch& /*one_shot*/) const override {
        auto made = std::make_unique<core_holder>(d_device);
        made->core = packed_core{d_graph, one_block(made->memory),
                                 d_chains.with_room(d_chains.num_chains, made->memory), nullptr};
        return made;
    }

private:
    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        launch_packed(queue, d_graph, shape, shots);
    }

    const packed_view d_graph;
    const race d_chains;
};

} // namespace

std::unique_ptr<plan> make_packed_plan(const problem& problem, gpu::device& device) {
    return std::make_unique<packed_plan>(problem, device);
}

} // namespace gr::qec::decode::bp
