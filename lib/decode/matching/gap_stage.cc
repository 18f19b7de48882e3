// Implements the stage that follows a matcher and finds each shot's complementary gap. A gap finder
// looks for one way of changing the logical class, and this file chooses between the table search
// and the local search for each.

#include "decode/matching/gap_stage.h"

#include "decode/matching/varying_workers.h"

namespace gr::qec::decode::matching {

gpu_scratch plan_gap_scratch(const matching_tables& tables, [[maybe_unused]] gpu::device& device) {
    if (tables.gap_finders().empty())
        return {};
    if constexpr (util::with_cuda) {
        bool needs_search = false;
        for (const gap_finder& finder : tables.gap_finders()) {
            if (finder.table.capacity > 0)
                load_gap_table_kernel(device, finder);
            else
                needs_search = true;
        }
        if (!needs_search)
            return plan_spares(tables.gap_layout(true), device);
        return plan_search(
            tables.gap_layout(false), tables.gap_layout(true), device, [&](size_t shared_bytes) {
                return (tables.varying() != nullptr
                            ? load_varying_gap_kernel
                            : load_gap_search_kernel)(device, tables.view(), shared_bytes);
            });
    }
    return {};
}

void gpu_gap_stage::enqueue([[maybe_unused]] gpu::queue& queue, const batch& shots,
                            [[maybe_unused]] const search_inputs& inputs) const {
    if (shots.gap == nullptr)
        return;
    if constexpr (util::with_cuda) {
        for (const gap_finder& finder : d_tables.gap_finders()) {
            if (const varying_view* varying = d_tables.varying())
                launch_varying_gap_kernel(queue, d_tables.view(), *varying, finder, shots,
                                          inputs.own_weights, d_scratch);
            else if (finder.table.capacity > 0 && inputs.own_weights == nullptr)
                launch_gap_table_kernel(queue, d_tables.view(), finder, shots, d_scratch.spares);
            else
                launch_gap_search_kernel(queue, d_tables.view(), finder, shots, inputs, d_scratch);
        }
    }
}

host_gap_stage::host_gap_stage(const matching_tables& tables, gpu::arena& memory)
    : d_tables(tables), d_layout(tables.gap_layout(true)),
      d_workspace(tables.gap_finders().empty() ? nullptr
                                               : memory.zeros<uint8_t>(d_layout.total_bytes())) {}

void host_gap_stage::run(const batch& shots, size_t shot, uint8_t* table_scratch,
                         const search_inputs& inputs) const {
    if (shots.gap == nullptr)
        return;
    using lanes = gpu::warp_lanes;
    const shot_matcher& matcher = d_tables.view();
    for (const gap_finder& finder : d_tables.gap_finders()) {
        const workspace memory = workspace::in(d_layout, d_workspace);
        if (const varying_view* varying = d_tables.varying())
            (matcher.is_correlated()
                 ? lower_gap_with_priors<lanes, true>
                 : lower_gap_with_priors<lanes, false>)(matcher, *varying, finder, shots, shot,
                                                        memory, inputs.own_weights);
        else
            finder.lower_gap<lanes>(matcher, shots, shot, table_scratch, memory, inputs);
    }
}

} // namespace gr::qec::decode::matching
