// The workers that match batches of shots on a GPU or on the host, and the plan that loads their
// kernels and sizes their scratch memory. The table search looks up the distances between detection
// events in a table, while the local search grows a region around each event through the graph.

#include "decode/matching/workers.h"

#include "decode/common/host_threads.h"
#include "decode/matching/device_decoder.h"
#include "decode/matching/gap_stage.h"
#include "decode/matching/varying_workers.h"
#include "util/resource_limits.h"

namespace gr::qec::decode::matching {
namespace {

/// Returns whether nearly all shots need nothing but the table search.
bool is_table_only(const shot_matcher& matcher) {
    return matcher.table_capacity > 0 && !matcher.is_correlated();
}

/// Launches the kernels that match a batch and find its gaps, and owns their scratch memory.
class gpu_worker final : public matching_worker {
public:
    gpu_worker(const matching_tables& tables, const gpu_scratch& sizes,
               const gpu_scratch& gap_sizes, size_t max_shots, gpu::device& device)
        : d_matcher(tables.view()), d_memory(device),
          d_scratch(sizes.allocated(d_memory, max_shots)),
          d_gap(tables, gap_sizes, max_shots, d_memory) {
        if (d_matcher.is_correlated() && d_matcher.table_capacity > 0)
            d_first_edges = d_memory.zeros<uint32_t>(max_shots * (1 + d_matcher.table_capacity));
    }

    void enqueue_with_weights(gpu::queue& queue, const batch& shots,
                              const int32_t* own_weights) override {
        if (shots.num_shots == 0)
            return;
        const search_inputs inputs{own_weights, d_first_edges};
        if constexpr (util::with_cuda) {
            if (d_first_edges != nullptr)
                launch_first_pass(queue, d_matcher, shots, inputs);
            if (is_table_only(d_matcher))
                launch_table_kernel(queue, d_matcher, shots, d_scratch.spares);
            else
                launch_search_kernel(queue, d_matcher, shots, inputs, d_scratch.grid,
                                     d_scratch.spares);
        }
        d_gap.enqueue(queue, shots, inputs);
    }

private:
    const shot_matcher& d_matcher;
    gpu::arena d_memory;
    const gpu_scratch d_scratch;
    const gpu_gap_stage d_gap;
    uint32_t* d_first_edges = nullptr;
};

/// Decodes each batch on host threads, each of which has the scratch memory of a device decoder.
class host_worker final : public matching_worker {
public:
    host_worker(const matching_tables& tables, size_t num_threads, gpu::device& device)
        : d_memory(device) {
        for (size_t thread = 0; thread < num_threads; ++thread) {
            d_threads.push_back(
                make_device_decoder(tables.view(), tables.full_layout(), device, d_memory));
            d_gaps.emplace_back(tables, d_memory);
        }
    }

    void enqueue_with_weights(gpu::queue& queue, const batch& shots,
                              const int32_t* own_weights) override {
        queue.run([this, shots, own_weights] {
            constexpr size_t shots_per_chunk = 16;
            for_each_shot(
                shots, shots_per_chunk, d_threads.size(), [&](size_t thread, size_t shot) {
                    const device_decoder& own = d_threads[thread];
                    search_inputs inputs = search_inputs{own_weights}.of_shot(own.matcher, shot);
                    inputs.first_edges = own.first_edges;
                    decode_shot<gpu::warp_lanes>(own.matcher, shots, shot, own.host_scratch,
                                                 workspace::in(own.layout, own.workspace_memory),
                                                 inputs);
                    d_gaps[thread].run(shots, shot, own.host_scratch, inputs);
                });
        });
    }

private:
    gpu::arena d_memory;
    std::vector<device_decoder> d_threads;
    std::vector<host_gap_stage> d_gaps;
};

} // namespace

worker_plan::worker_plan(const matching_tables& tables, size_t num_threads, gpu::device& device)
    : d_tables(tables), d_num_threads(num_threads), d_device(device) {
    if constexpr (util::with_cuda) {
        if (!device.is_cuda())
            return;
        const shot_matcher& matcher = tables.view();
        if (matcher.table_capacity > 0)
            load_table_kernel(device, matcher);
        d_scratch = is_table_only(matcher)
                        ? plan_spares(tables.full_layout(), device)
                        : plan_search(tables.usual_layout(), tables.full_layout(), device,
                                      [&](size_t shared_bytes) {
                                          return (tables.varying() != nullptr ? load_varying_kernel
                                                                              : load_search_kernel)(
                                              device, matcher, shared_bytes);
                                      });
        d_gap_scratch = plan_gap_scratch(tables, device);
    }
}

std::unique_ptr<matching_worker> worker_plan::make_worker(size_t max_shots) const {
    max_shots = std::max<size_t>(max_shots, 1);
    const bool has_varying = d_tables.varying() != nullptr;
    if (d_device.is_cuda() && has_varying)
        return make_varying_gpu_worker(d_tables, d_scratch, d_gap_scratch, max_shots, d_device);
    if (d_device.is_cuda())
        return std::make_unique<gpu_worker>(d_tables, d_scratch, d_gap_scratch, max_shots,
                                            d_device);
    const size_t num_threads = util::threads_that_fit(
        std::min(d_num_threads, max_shots),
        static_cast<double>(
            d_tables.full_layout().total_bytes() +
            (d_tables.gap_finders().empty() ? 0 : d_tables.gap_layout(true).total_bytes())),
        "matching on the host");
    if (has_varying)
        return make_varying_host_worker(d_tables, num_threads, d_device);
    return std::make_unique<host_worker>(d_tables, num_threads, d_device);
}

/// A batch size that takes some milliseconds on a GPU, and some tens of them on the host.
size_t worker_plan::batch_shots() const {
    // A shot's cost is counted in pairs of detection events, which the table search looks at.
    constexpr double pairs_per_processor = 1 << 22;
    constexpr double pairs_per_searched_event = 256;
    constexpr size_t min_shots_per_processor = 16;
    // A search kernel's blocks end at different times, so each should have several shots.
    constexpr size_t min_shots_per_block = 4;
    // The local search for a gap floods most of the graph.
    constexpr double pairs_per_flooded_node = 32;
    double flooded_nodes = 0;
    for (const gap_finder& finder : d_tables.gap_finders())
        flooded_nodes += finder.table.capacity > 0 ? 0 : finder.uncut.num_nodes;
    const double mean = d_tables.mean_events();
    const double pairs =
        256 + mean * (is_table_only(d_tables.view()) ? mean : pairs_per_searched_event) +
        d_tables.view().syndrome_map.detector_bytes + pairs_per_flooded_node * flooded_nodes;
    const size_t processors =
        d_device.is_cuda() ? d_device.properties().num_processors : d_num_threads;
    return std::max(processors * std::max(min_shots_per_processor,
                                          static_cast<size_t>(pairs_per_processor / pairs)),
                    min_shots_per_block * d_scratch.grid.num_blocks);
}

size_t worker_plan::num_gpu_workers() const {
    // The search kernel's workers take far more memory, and their copies are short beside it.
    // Those of priors are not, so one batch is gathered and one uploaded while a third is decoded.
    return is_table_only(d_tables.view()) ? 4 : d_tables.varying() != nullptr ? 3 : 2;
}

} // namespace gr::qec::decode::matching
