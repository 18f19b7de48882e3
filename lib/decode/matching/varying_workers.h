#pragma once

// Runs a matcher on batches in which each shot brings its own priors, on either back end.

#include "decode/matching/workers.h"

namespace gr::qec::decode::matching {

/// These two return a worker that matches under varying priors, for which `tables` must have been
/// built. The sizes are those of the scratch memory for matching, and for the gap.
std::unique_ptr<matching_worker> make_varying_gpu_worker(const matching_tables& tables,
                                                         const gpu_scratch& sizes,
                                                         const gpu_scratch& gap_sizes,
                                                         size_t max_shots, gpu::device& device);
std::unique_ptr<matching_worker> make_varying_host_worker(const matching_tables& tables,
                                                          size_t num_threads, gpu::device& device);

/// Loads the kernel onto the GPU, and returns how many blocks fit on one multiprocessor. This
/// function and those below are defined only where `with_cuda` is true.
size_t load_varying_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes);
/// Enqueues the kernel, which matches each shot under its own priors.
void launch_varying_kernel(gpu::queue& queue, const shot_matcher& matcher,
                           const varying_view& varying, const batch& shots,
                           const int32_t* posteriors, const gpu_scratch& scratch);

/// These load and enqueue the kernel that finds each shot's gap under its own priors. The first
/// returns how many blocks fit on one multiprocessor.
size_t load_varying_gap_kernel(gpu::device& gpu, const shot_matcher& matcher, size_t shared_bytes);
void launch_varying_gap_kernel(gpu::queue& queue, const shot_matcher& matcher,
                               const varying_view& varying, const gap_finder& finder,
                               const batch& shots, const int32_t* posteriors,
                               const gpu_scratch& scratch);

} // namespace gr::qec::decode::matching
