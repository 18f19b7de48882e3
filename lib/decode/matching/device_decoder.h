#pragma once

// The device decoder of `matching`, which a persistent kernel's block calls for one shot.

#include "decode/matching/shot_decoder.h"

namespace gr::qec::decode::matching {

/// A function object that matches one shot with one warp, and writes its outputs.
struct device_decoder {
    static constexpr unsigned num_threads = 32;
    shot_matcher matcher;
    /// The layout of a workspace that no shot outgrows, and its memory.
    workspace_layout layout;
    uint8_t* workspace_memory;
    /// One row for list_first_edges().
    uint32_t* first_edges;
    /// The table search's scratch memory on the host. It is null on a GPU, which uses shared
    /// memory.
    uint8_t* host_scratch;

    size_t shared_bytes() const {
        return host_scratch != nullptr ? 0 : table_scratch_bytes(matcher);
    }

    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team /*block*/) const {
#ifdef __CUDA_ARCH__
        uint8_t* scratch = gpu::shared_scratch();
#else
        uint8_t* scratch = host_scratch;
#endif
        decode_shot<gpu::warp_lanes>(matcher, one_shot, 0, scratch,
                                     workspace::in(layout, workspace_memory),
                                     {nullptr, first_edges});
    }
};

/// Returns a device decoder whose scratch memory is in the arena. Host threads use one too.
inline device_decoder make_device_decoder(const shot_matcher& matcher,
                                          const workspace_layout& layout, const gpu::device& device,
                                          gpu::arena& memory) {
    return {matcher, layout, memory.zeros<uint8_t>(layout.total_bytes()),
            memory.zeros<uint32_t>(1 + matcher.table_capacity),
            device.is_cuda() ? nullptr : memory.zeros<uint8_t>(table_scratch_bytes(matcher))};
}

} // namespace gr::qec::decode::matching
