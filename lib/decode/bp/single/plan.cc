// Lays a problem out for the single-precision kernel, uploads it, and sizes the kernel's grid.
//
// A tile is a group of columns, or of checks, that one warp updates together.

#include "decode/bp/single/plan.h"

#include "decode/bp/reference/plan.h"
#include "decode/bp/single/kernel.h"

namespace gr::qec::decode::bp {
namespace {

/// A view that has the layout's sizes, and no arrays yet.
single_view sized_view(const problem& problem, const half2_layout& layout) {
    single_view graph{.limit = problem.limit,
                      .num_positions = static_cast<uint32_t>(layout.columns.size()),
                      .num_check_tiles = static_cast<uint32_t>(layout.check_tiles.size()),
                      .first_padding_slot = layout.first_padding_slot,
                      .num_slots = layout.num_slots,
                      .has_varying_priors = problem.has_varying_priors};
    graph.problem.syndrome_map.num_checks = problem.syndrome_map.sources.size();
    return graph;
}

/// Copies the problem and its layout to the arena's device, and returns the kernel's view of them.
single_view upload_single(const problem& problem, const half2_layout& layout, gpu::arena& into) {
    std::vector<float> prior_llrs;
    for (const uint32_t column : layout.columns)
        prior_llrs.push_back(static_cast<float>(
            std::min<double>(column == absent ? 1 : problem.prior_llrs[column], problem.limit)));
    single_view graph = sized_view(problem, layout);
    graph.problem = problem.upload(into);
    graph.runs = into.upload(layout.runs);
    graph.columns = into.upload(layout.columns);
    graph.prior_llrs = into.upload(prior_llrs);
    graph.checks_of = into.upload(problem.checks);
    graph.check_tiles = into.upload(layout.check_tiles);
    graph.checks = into.upload(layout.checks);
    graph.check_slots = into.upload(two_steps_a_word(layout.check_slots));
    return graph;
}

/// Runs Relay-BP on a GPU in single precision, with each shot's state in a block's shared memory.
class single_plan final : public grid_plan {
public:
    single_plan(const problem& problem, const half2_layout& layout, const parameter_set& parameters,
                gpu::device& device)
        : grid_plan(device), d_graph(upload_single(problem, layout, d_arena)),
          d_reference(make_reference_plan(problem, false, parameters, device)) {
        // Each check tile gets a warp, and each thread at most about eight columns.
        const uint32_t num_warps =
            std::max(d_graph.num_check_tiles, d_graph.num_positions / (8 * warp_lanes));
        grid config{.num_threads = warp_lanes * std::clamp(num_warps, 1U, max_single_warps),
                    .shared_bytes = d_graph.shared_bytes(),
                    .scratch_words =
                        size_t{d_graph.num_positions} * (problem.has_varying_priors ? 2 : 1)};
        config.num_blocks =
            load_single(device, d_graph, config) * device.properties().num_processors;
        set_grid(config, problem.num_edges());
        method = "single precision in shared memory";
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const override {
        return device_decoder_of(*d_reference, one_shot);
    }

private:
    void launch(gpu::queue& queue, const grid& config, const batch& shots) const override {
        launch_single(queue, d_graph, config, shots);
    }

    const single_view d_graph;
    /// The reference implementation's plan. It supplies the device decoder, which this kernel
    /// lacks.
    const std::unique_ptr<plan> d_reference;
};

} // namespace

std::unique_ptr<plan> make_single_plan(const problem& problem, const parameter_set& parameters,
                                       gpu::device& device) {
    const size_t num_checks = problem.syndrome_map.sources.size();
    if (problem.is_sum_product || util::longest_row(problem.checks) > max_single_degree ||
        util::longest_row(util::transposed(problem.checks, num_checks)) > max_check_degree)
        return nullptr;
    const std::optional<half2_layout> layout =
        lay_out_in_shared_memory(problem.checks, num_checks, [&](const half2_layout& candidate) {
            return fits_in_shared_memory(sized_view(problem, candidate).shared_bytes(), device);
        });
    return layout ? std::make_unique<single_plan>(problem, *layout, parameters, device) : nullptr;
}

} // namespace gr::qec::decode::bp
