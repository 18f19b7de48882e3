// The CUDA kernels of the table search, which is the matcher that looks up the distances between
// detection events in a table. Each block takes one shot. The GPU's own scheduler then balances the
// slow shots, and other kernels can run between blocks.

#include "decode/matching/warp_tasks.cuh"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::matching {
namespace {

/// Without `MayNeedSpare`, the table must serve every shot. The kernel then needs no stack, which
/// saves a small model a twelfth of its time.
template <bool MayNeedSpare>
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    match_with_table(const __grid_constant__ shot_matcher matcher,
                     const __grid_constant__ batch shots,
                     const __grid_constant__ spare_workspaces spares) {
    if (const auto shot = static_cast<uint32_t>(shot_to_do(shots, blockIdx.x));
        shot < shots.num_shots &&
        !decode_with_table<gpu::warp_lanes>(matcher, shots, shot, gpu::shared_scratch()))
        if constexpr (MayNeedSpare)
            decode_in_spare<false>(matcher, shots, shot, {}, spares);
}

auto* table_kernel_for(const shot_matcher& matcher) {
    const bool serves_every_shot =
        matcher.table_capacity >= matcher.graph.num_nodes && !matcher.distances.may_lack_paths;
    return serves_every_shot ? match_with_table<false> : match_with_table<true>;
}

/// This is not part of the search kernel, because each of the two needs the whole L1 cache.
__global__ void __maxnreg__(gpu::one_warp_max_registers)
    match_first_pass(const __grid_constant__ shot_matcher matcher,
                     const __grid_constant__ batch shots, search_inputs inputs) {
    if (const size_t shot = shot_to_do(shots, blockIdx.x); shot < shots.num_shots)
        matcher.list_first_edges<gpu::warp_lanes>(
            shots.detectors + shot * matcher.syndrome_map.detector_bytes, gpu::shared_scratch(),
            inputs.of_shot(matcher, shot).first_edges);
}

} // namespace

void load_table_kernel(gpu::device& gpu, const shot_matcher& matcher) {
    const size_t shared_bytes = table_scratch_bytes(matcher);
    if (matcher.is_correlated())
        gpu::load_kernel(gpu, match_first_pass, device_decoder::num_threads, shared_bytes);
    else
        gpu::load_kernel(gpu, table_kernel_for(matcher), device_decoder::num_threads, shared_bytes);
}

void launch_table_kernel(gpu::queue& queue, const shot_matcher& matcher, const batch& shots,
                         const spare_workspaces& spares) {
    table_kernel_for(matcher)<<<static_cast<unsigned>(shots.num_shots), device_decoder::num_threads,
                                table_scratch_bytes(matcher), queue.stream()>>>(matcher, shots,
                                                                                spares);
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
