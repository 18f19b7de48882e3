#pragma once

#include "decode/api/decoder.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

namespace gr::qec::decode {

/// Hands a batch's shots out to thread blocks. It is all zeros between launches.
struct ticket_counter {
    uint32_t next_shot;
    uint32_t blocks_done;
    unsigned long long busy_nanoseconds;
};

/// One launch of a kernel whose blocks draw shots until none is left.
struct grid {
    uint32_t num_blocks;
    uint32_t num_threads;
    size_t shared_bytes;
    /// Each block has this many words of `scratch`.
    size_t scratch_words;
    uint32_t* scratch;
    ticket_counter* tickets;
    /// In host memory: how long a shot of the last launch kept a block busy.
    uint64_t* nanoseconds_per_shot;
};

/// Leaves room for the few shared variables that a kernel declares itself.
inline bool fits_on_chip(size_t bytes, const gpu::device& device) {
    return bytes + 128 <= device.properties().shared_bytes;
}

/// The base of the plans for such a kernel.
class grid_plan : public plan_with_core {
public:
    std::unique_ptr<worker> make_worker(size_t most_shots) const override;

protected:
    explicit grid_plan(gpu::device& device) : d_device(device), d_tables(device) {}

    /// The shape's `num_blocks` is how many the device holds at once.
    void set_shape(const grid& shape, size_t num_edges);
    /// The shape, with the scratch of one block.
    grid one_block(gpu::arena& memory) const;

    gpu::device& d_device;
    gpu::arena d_tables;

private:
    class grid_worker;

    virtual void launch(gpu::queue& queue, const grid& shape, const batch& shots) const = 0;

    grid d_shape{};
};

#ifdef __CUDACC__
/// One thread of each block calls this last. The last block clears the counter for the next launch.
__device__ inline void leave(const grid& shape, const batch& shots, uint64_t began) {
    ticket_counter& tickets = *shape.tickets;
    atomicAdd(&tickets.busy_nanoseconds, gpu::detail::nanoseconds() - began);
    __threadfence();
    if (atomicInc(&tickets.blocks_done, gridDim.x - 1) != gridDim.x - 1)
        return;
    tickets.next_shot = 0;
    const uint64_t busy = atomicExch(&tickets.busy_nanoseconds, 0);
    if (shots.num_shots > 1)
        gpu::detail::store_relaxed(*shape.nanoseconds_per_shot, busy / shots.num_shots + 1);
}
#endif

} // namespace gr::qec::decode
