#pragma once

// The two ways into the reference implementation of Relay-BP: a GPU kernel for batches, and a
// device decoder for single shots.

#include "decode/bp/ensemble.h"
#include "decode/bp/reference/decoder.h"
#include "decode/common/grid.h"
#include "decode/common/teams.h"

namespace gr::qec::decode::bp {

/// The largest block that the batch kernel is launched with.
inline constexpr uint32_t max_reference_threads = 1024;

/// The reference implementation as a device decoder, which is a function that a whole thread block
/// calls for one shot. On the host, one thread calls it.
struct reference_device_decoder {
    static constexpr unsigned num_threads = 512;
    reference_view graph;
    /// Gives the size of the shared memory, or else the scratch memory to use.
    grid shape;
    ensemble members;

    size_t shared_bytes() const { return shape.shared_bytes; }

    /// Decodes the shot with the ensemble's members, and keeps the winner's result.
    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team block) const {
        members.run(one_shot, block, [this](const batch& member_batch) { decode(member_batch); });
    }

    /// Decodes the shot with the one member that the batch names.
    QEC_HOST_DEVICE void decode(const batch& one_shot) const {
#ifdef __CUDA_ARCH__
        extern __shared__ __align__(16) uint32_t shared_memory[];
        __shared__ unsigned long long total;
        decode_reference(thread_block{&total}, graph,
                         shape.shared_bytes > 0 ? shared_memory : shape.scratch, one_shot, 0);
#else
        decode_reference(one_thread{}, graph, shape.scratch, one_shot, 0);
#endif
    }
};

/// Enqueues the batch kernel, in which a thread block decodes one shot at a time. Its messages are
/// in shared memory if the grid has any, and otherwise in the grid's scratch memory.
void launch_reference(gpu::queue& queue, const reference_view& graph, const grid& shape,
                      const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_reference(gpu::device& device, const reference_view& graph, const grid& shape);

} // namespace gr::qec::decode::bp
