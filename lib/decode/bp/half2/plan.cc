// The plan of the half2 implementation of Relay-BP. It lays the graph out, decides whether a
// block's state fits in shared memory, and sizes the grid.
//
// A tile is a group of columns, or of checks, that one warp updates together.

#include "decode/bp/half2/plan.h"

#include "decode/bp/half2/kernel.h"
#include "decode/bp/half_limits.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::decode::bp {
namespace {

/// A view that has the layout's sizes, and none of its tables yet.
half2_view sizes_of(const half2_layout& layout, const problem_view& problem) {
    return {.problem = problem,
            .num_runs = static_cast<uint32_t>(layout.runs.size()),
            .num_positions = static_cast<uint32_t>(layout.columns.size()),
            .num_check_tiles = static_cast<uint32_t>(layout.check_tiles.size()),
            .first_padding_slot = layout.first_padding_slot,
            .num_slots = layout.num_slots};
}

/// The dynamic shared memory of a block: two predictions, and its state if `is_in_shared_memory`.
size_t shared_bytes(const half2_view& graph, bool is_in_shared_memory) {
    return sizeof(uint32_t) *
           ((is_in_shared_memory ? graph.state_words() : 0) + size_t{2} * graph.prediction_words());
}

/// Lays the problem out and copies it into the arena. The layout avoids bank conflicts if it then
/// still fits in shared memory.
half2_view upload(const problem& problem, const gpu::device& device, gpu::arena& into) {
    const problem_view common = problem.upload(into);
    const size_t num_checks = common.syndrome_map.num_checks;
    const std::optional<half2_layout> in_shared_memory =
        lay_out_in_shared_memory(problem.checks, num_checks, [&](const half2_layout& layout) {
            return fits_in_shared_memory(shared_bytes(sizes_of(layout, common), true), device);
        });
    const half2_layout layout =
        in_shared_memory ? *in_shared_memory : lay_out(problem.checks, num_checks, false);

    half2_view graph = sizes_of(layout, common);
    graph.is_in_shared_memory = in_shared_memory.has_value();
    graph.message_limit = message_limit_of(problem);
    graph.marginal_limit = marginal_limit_of(problem);
    std::vector<float> prior_llrs;
    for (const uint32_t column : layout.columns)
        prior_llrs.push_back(std::min(
            column == absent ? 1 : static_cast<float>(problem.prior_llrs[column]), problem.limit));
    std::vector<uint32_t> sources;
    for (const uint32_t check : layout.checks)
        sources.push_back(check == absent ? absent : problem.syndrome_map.sources[check]);
    graph.runs = into.upload(layout.runs);
    graph.columns = into.upload(layout.columns);
    graph.prior_llrs = into.upload(prior_llrs);
    graph.check_tiles = into.upload(layout.check_tiles);
    graph.sources = into.upload(sources);
    graph.check_slots = into.upload(graph.is_in_shared_memory ? two_steps_a_word(layout.check_slots)
                                                              : layout.check_slots);
    return graph;
}

/// The warps of a block. They are enough to keep every check tile's slot numbers in registers, and
/// to fill a multiprocessor with as many blocks as its shared memory holds.
uint32_t num_warps(const half2_view& graph, const gpu::device& device) {
    if (!graph.is_in_shared_memory)
        return max_half2_warps;
    const size_t blocks = device.properties().shared_bytes / shared_bytes(graph, true);
    const size_t min_warps = std::max<size_t>(util::ceil_div(graph.num_check_tiles, register_tiles),
                                              util::ceil_div<size_t>(max_half2_warps, blocks));
    return std::min<size_t>(std::bit_ceil(min_warps), max_half2_warps);
}

/// Launches as many blocks of the half2 kernel as the GPU holds.
class half2_plan final : public grid_plan {
public:
    half2_plan(const problem& problem, gpu::device& device)
        : grid_plan(device), d_graph(upload(problem, device, d_arena)),
          d_ensemble(ensemble::of(problem)) {
        grid shape{.num_threads = warp_lanes * num_warps(d_graph, device),
                   .shared_bytes = shared_bytes(d_graph, d_graph.is_in_shared_memory),
                   .scratch_words = d_graph.num_positions +
                                    (d_graph.is_in_shared_memory ? 0 : d_graph.state_words())};
        shape.num_blocks = load_half2(device, d_graph, shape) * device.properties().num_processors;
        set_grid(shape, problem.num_edges());
        method = fmt::format("half precision in {} memory",
                             d_graph.is_in_shared_memory ? "shared" : "global");
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& /*one_shot*/) const override {
        auto holder = std::make_unique<device_decoder_holder>(d_device);
        holder->decoder = half2_device_decoder{
            d_graph, single_block_grid(holder->memory),
            d_ensemble.with_capacity(d_ensemble.num_members, holder->memory), nullptr};
        return holder;
    }

private:
    void launch(gpu::queue& queue, const grid& shape, const batch& shots) const override {
        launch_half2(queue, d_graph, shape, shots);
    }

    const half2_view d_graph;
    const ensemble d_ensemble;
};

} // namespace

std::unique_ptr<plan> make_half2_plan(const problem& problem, gpu::device& device) {
    return std::make_unique<half2_plan>(problem, device);
}

} // namespace gr::qec::decode::bp
