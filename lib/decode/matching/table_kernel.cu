// The CUDA kernels of the table search. Each block takes one shot. The GPU's own scheduler then
// balances the slow shots, and other kernels can run between blocks.

#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

__global__ void __maxnreg__(max_registers)
    match_with_table(const __grid_constant__ shot_matcher matcher,
                     const __grid_constant__ batch shots,
                     const __grid_constant__ spare_workspaces spares) {
    if (const auto shot = static_cast<uint32_t>(shot_to_do(shots, blockIdx.x));
        shot < shots.num_shots &&
        !decode_with_table<gpu::warp_lanes>(matcher, shots, shot, shared_scratch()))
        decode_in_spare<false>(matcher, shots, shot, {}, spares);
}

/// This is not part of the search kernel, because each of the two needs the whole L1 cache.
__global__ void __maxnreg__(max_registers)
    match_first_pass(const __grid_constant__ shot_matcher matcher,
                     const __grid_constant__ batch shots, search_inputs inputs) {
    if (const size_t shot = shot_to_do(shots, blockIdx.x); shot < shots.num_shots)
        matcher.list_first_edges<gpu::warp_lanes>(
            shots.detectors + shot * matcher.syndrome_map.detector_bytes, shared_scratch(),
            inputs.of_shot(matcher, shot).first_edges);
}

} // namespace

void load_table_kernel(gpu::device& gpu, const shot_matcher& matcher) {
    const size_t shared_bytes = table_scratch_bytes(matcher);
    if (matcher.is_correlated())
        gpu::load_kernel(gpu, match_first_pass, device_decoder::num_threads, shared_bytes);
    else
        gpu::load_kernel(gpu, match_with_table, device_decoder::num_threads, shared_bytes);
}

void launch_table_kernel(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                         const spare_workspaces& spares) {
    match_with_table<<<static_cast<unsigned>(shots.num_shots), device_decoder::num_threads,
                       table_scratch_bytes(matcher), queue.stream()>>>(matcher, shots, spares);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

/// Enqueues correlated matching's first pass with the table, which writes `inputs.first_edges`.
void launch_first_pass(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                       const search_inputs& inputs) {
    match_first_pass<<<static_cast<unsigned>(shots.num_shots), device_decoder::num_threads,
                       table_scratch_bytes(matcher), queue.stream()>>>(matcher, shots, inputs);
    gpu::check(cudaGetLastError(), "launching the matching kernel");
}

} // namespace gr::qec::decode::matching
