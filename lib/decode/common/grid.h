#pragma once

// What the BP and OSD kernels share. Each is launched with no more thread blocks than the GPU holds
// at once, and each block takes one shot after another from a work counter until none is left.

#include "decode/api/decoder.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

namespace gr::qec::decode {

/// Hands a batch's shots out to thread blocks. It is in device memory, and is all zeros between
/// launches.
struct work_counter {
    /// The next position of the batch's to-do list that no block has taken.
    uint32_t next_shot;
    /// The number of blocks that have finished.
    uint32_t blocks_done;
    /// The sum of the running times of those blocks.
    unsigned long long busy_nanoseconds;
};

/// The dimensions and the memory of one launch of such a kernel.
struct grid {
    uint32_t num_blocks;
    uint32_t num_threads;
    /// The dynamic shared memory of each block.
    size_t shared_bytes;
    /// Each block has this many words of `scratch`, which is in global memory.
    size_t scratch_words;
    uint32_t* scratch;
    work_counter* counter;
    /// The kernel stores here, in host memory, the mean time for which a shot kept a block busy. It
    /// is 0 until a launch has measured that.
    uint64_t* nanoseconds_per_shot;
};

/// Returns whether a block can have that much dynamic shared memory, beside the few shared
/// variables that a kernel declares itself.
inline bool fits_in_shared_memory(size_t bytes, const gpu::device& device) {
    return bytes + 128 <= device.properties().shared_bytes;
}

/// The base of the plans for such a kernel. It provides the workers, with their scratch memory and
/// work counters. A derived class calls set_grid() in its constructor, and implements launch().
class grid_plan : public plan_with_device_decoder {
public:
    std::unique_ptr<worker> make_worker(size_t max_shots) const override;

protected:
    explicit grid_plan(gpu::device& device) : d_device(device), d_arena(device) {}

    /// Records the kernel's dimensions, in which `num_blocks` is the number that the device holds
    /// at once. It chooses the number of workers and the batch size from those and from the number
    /// of edges in the Tanner graph, and uses fewer blocks if their scratch memory would be too
    /// large.
    void set_grid(const grid& config, size_t num_edges);
    /// Returns the dimensions with new scratch memory for a single block, as a device decoder
    /// needs.
    grid single_block_grid(gpu::arena& memory) const;

    gpu::device& d_device;
    /// Owns the read-only tables that the derived plan uploads.
    gpu::arena d_arena;

private:
    class grid_worker;

    /// Enqueues the kernel for one batch.
    virtual void launch(gpu::queue& queue, const grid& config, const batch& shots) const = 0;

    grid d_config{};
};

#ifdef __CUDACC__
/// One thread of each block calls this last, with the time at which the block began. The last block
/// to do so clears the work counter for the next launch, and publishes the time per shot.
__device__ inline void finish_block(const grid& config, const batch& shots, uint64_t start_time) {
    work_counter& counter = *config.counter;
    atomicAdd(&counter.busy_nanoseconds, gpu::detail::nanoseconds() - start_time);
    __threadfence();
    if (atomicInc(&counter.blocks_done, gridDim.x - 1) != gridDim.x - 1)
        return;
    counter.next_shot = 0;
    const uint64_t busy = atomicExch(&counter.busy_nanoseconds, 0);
    if (shots.num_shots > 1)
        gpu::detail::store_relaxed(*config.nanoseconds_per_shot, busy / shots.num_shots + 1);
}
#endif

} // namespace gr::qec::decode
