#pragma once

// Launches the GPU kernel of an ensemble's BP members, which are small decoders with perturbed
// priors that suit any model. A task is one member on one shot.

#include "decode/common/grid.h"
#include "decode/members/bp_member.h"

namespace gr::qec::decode::members {

/// The lanes of a GPU's warp, and the warps that a multiprocessor has registers for.
inline constexpr uint32_t gpu_lanes = 32;
inline constexpr uint32_t max_warps = 32;

/// Launches a grid whose thread blocks each run one task at a time. A block's scratch memory starts
/// with `slow_size` units of slow memory. Its fast memory is shared memory if the grid has any, and
/// otherwise the rest of its scratch memory.
///
/// The grid's `nanoseconds_per_shot` follows the costliest of the recent launches.
void launch(gpu::queue& queue, const member_view& model, size_t slow_size, const grid& config,
            const member_tasks& tasks);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load(gpu::device& device, const member_view& model, const grid& config);

} // namespace gr::qec::decode::members
