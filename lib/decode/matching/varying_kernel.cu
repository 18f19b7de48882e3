// The CUDA kernels of the local search under each shot's own priors, with one warp for each shot.
// One job matches the shot, and the other finds its gap. The local search is the matcher that needs
// no table of distances: it grows a region around each detection event, through the graph.

#include "decode/matching/varying_workers.h"

#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// What both jobs work on. A job returns false if the shot outgrows the workspace.
struct varying_job {
    shot_matcher matcher;
    varying_view varying;
    batch shots;
    search_inputs inputs;

    __device__ const int32_t* posteriors_of(uint32_t shot) const {
        return inputs.of_shot(matcher, shot).own_weights;
    }
};

/// Matches a shot, and writes its outputs.
struct matching_job : varying_job {
    template <bool IsCorrelated>
    __device__ bool run(uint32_t shot, const workspace& memory) const {
        return decode_with_priors<gpu::warp_lanes, IsCorrelated>(matcher, varying, shots, shot,
                                                                 memory, posteriors_of(shot));
    }
};

/// Finds the complementary gap of a shot that has been matched.
struct gap_job : varying_job {
    gap_finder finder;

    template <bool IsCorrelated>
    __device__ bool run(uint32_t shot, const workspace& memory) const {
        return lower_gap_with_priors<gpu::warp_lanes, IsCorrelated>(
            matcher, varying, finder, shots, shot, memory, posteriors_of(shot));
    }
};

/// Runs a job in a spare workspace. That is rare, so its code is kept apart from the caller's.
template <class Job, bool IsCorrelated>
__device__ __noinline__ void run_in_spare(const Job& job, uint32_t shot,
                                          const spare_workspaces& spares) {
    with_spare_workspace(spares, job.shots.stop, [&](const workspace& memory) {
        job.template run<IsCorrelated>(shot, memory);
    });
}

/// Runs the job on each shot of the to-do list.
template <class Job, bool IsCorrelated>
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    search_with_priors(const __grid_constant__ Job job,
                       const __grid_constant__ gpu_scratch scratch) {
    const search_grid& grid = scratch.grid;
    const workspace memory{grid.layout, gpu::shared_scratch(),
                           grid.workspaces + blockIdx.x * grid.layout.large_bytes};
    claim_tasks(*grid.counter, num_to_do(job.shots), job.shots.stop, [&](uint32_t task) {
        const auto shot = static_cast<uint32_t>(shot_to_do(job.shots, task));
        if (grid.workspaces == nullptr || !job.template run<IsCorrelated>(shot, memory))
            run_in_spare<Job, IsCorrelated>(job, shot, scratch.spares);
    });
}

template <class Job>
auto* kernel_for(const shot_matcher& matcher) {
    return matcher.is_correlated() ? search_with_priors<Job, true> : search_with_priors<Job, false>;
}

template <class Job>
void launch(gpu::queue& queue, const Job& job, const gpu_scratch& scratch) {
    const search_grid& grid = scratch.grid;
    const auto num_blocks =
        static_cast<unsigned>(std::min<size_t>(grid.num_blocks, job.shots.num_shots));
    kernel_for<Job>(job.matcher)<<<num_blocks, device_decoder::num_threads, grid.layout.small_bytes,
                                   queue.stream()>>>(job, scratch);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

} // namespace

size_t load_varying_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes) {
    return gpu::load_kernel(gpu, kernel_for<matching_job>(matcher), device_decoder::num_threads,
                            shared_bytes);
}

void launch_varying_kernel(gpu::queue& queue, const shot_matcher& matcher,
                           const varying_view& varying, const batch& shots,
                           const int32_t* posteriors, const gpu_scratch& scratch) {
    launch(queue, matching_job{{matcher, varying, shots, {posteriors}}}, scratch);
}

size_t load_varying_gap_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes) {
    return gpu::load_kernel(gpu, kernel_for<gap_job>(matcher), device_decoder::num_threads,
                            shared_bytes);
}

void launch_varying_gap_kernel(gpu::queue& queue, const shot_matcher& matcher,
                               const varying_view& varying, const gap_finder& finder,
                               const batch& shots, const int32_t* posteriors,
                               const gpu_scratch& scratch) {
    launch(queue, gap_job{{matcher, varying, shots, {posteriors}}, finder}, scratch);
}

} // namespace gr::qec::decode::matching
