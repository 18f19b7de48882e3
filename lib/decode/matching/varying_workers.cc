// The workers that match each shot of a batch under its own priors, on a GPU and on the host.

#include "decode/matching/varying_workers.h"

#include "decode/common/host_threads.h"
#include "decode/matching/gap_stage.h"

namespace gr::qec::decode::matching {
namespace {

/// Launches the kernels that match a batch under each shot's own priors and find its gaps, and owns
/// their scratch memory.
class varying_gpu_worker final : public matching_worker {
public:
    varying_gpu_worker(const matching_tables& tables, const gpu_scratch& sizes,
                       const gpu_scratch& gap_sizes, size_t max_shots, gpu::device& device)
        : d_tables(tables), d_memory(device), d_scratch(sizes.allocated(d_memory, max_shots)),
          d_gap(tables, gap_sizes, max_shots, d_memory) {}

    void enqueue_with_weights(gpu::queue& queue, const batch& shots,
                              const int32_t* own_weights) override {
        if (shots.num_shots == 0)
            return;
        if constexpr (util::with_cuda)
            launch_varying_kernel(queue, d_tables.view(), *d_tables.varying(), shots, own_weights,
                                  d_scratch);
        d_gap.enqueue(queue, shots, {own_weights});
    }

private:
    const matching_tables& d_tables;
    gpu::arena d_memory;
    const gpu_scratch d_scratch;
    const gpu_gap_stage d_gap;
};

/// Decodes each batch on host threads, each of which has a workspace that no shot outgrows.
class varying_host_worker final : public matching_worker {
public:
    varying_host_worker(const matching_tables& tables, size_t num_threads, gpu::device& device)
        : d_tables(tables), d_layout(tables.full_layout()), d_memory(device) {
        for (size_t thread = 0; thread < num_threads; ++thread) {
            d_workspaces.push_back(d_memory.zeros<uint8_t>(d_layout.total_bytes()));
            d_gaps.emplace_back(tables, d_memory);
        }
    }

    void enqueue_with_weights(gpu::queue& queue, const batch& shots,
                              const int32_t* own_weights) override {
        queue.run([this, shots, own_weights] {
            constexpr size_t shots_per_chunk = 16;
            const shot_matcher& matcher = d_tables.view();
            auto* const decode = matcher.is_correlated()
                                     ? decode_with_priors<gpu::warp_lanes, true>
                                     : decode_with_priors<gpu::warp_lanes, false>;
            for_each_shot(
                shots, shots_per_chunk, d_workspaces.size(), [&](size_t thread, size_t shot) {
                    const search_inputs inputs = search_inputs{own_weights}.of_shot(matcher, shot);
                    decode(matcher, *d_tables.varying(), shots, shot,
                           workspace::in(d_layout, d_workspaces[thread]), inputs.own_weights);
                    d_gaps[thread].run(shots, shot, nullptr, inputs);
                });
        });
    }

private:
    const matching_tables& d_tables;
    const workspace_layout d_layout;
    gpu::arena d_memory;
    std::vector<uint8_t*> d_workspaces;
    std::vector<host_gap_stage> d_gaps;
};

} // namespace

std::unique_ptr<matching_worker> make_varying_gpu_worker(const matching_tables& tables,
                                                         const gpu_scratch& sizes,
                                                         const gpu_scratch& gap_sizes,
                                                         size_t max_shots, gpu::device& device) {
    return std::make_unique<varying_gpu_worker>(tables, sizes, gap_sizes, max_shots, device);
}

std::unique_ptr<matching_worker> make_varying_host_worker(const matching_tables& tables,
                                                          size_t num_threads, gpu::device& device) {
    return std::make_unique<varying_host_worker>(tables, num_threads, device);
}

} // namespace gr::qec::decode::matching
