// This file has the function objects with which a device runs a served decoder's enqueue, get and
// reset calls. Some run inside a dispatcher's persistent kernel, and the others are nodes of
// graphs. A volume is all the measurements of one shot, and the enqueue that completes it must
// decode it.

#pragma once

#include "decode/device_decoders.h"
#include "service/calls.h"

#include <gnuradio/qec/ring/device_functions.h>

namespace gr::qec::service {

/// Runs a get on one thread of a dispatcher's kernel.
struct get_call {
    decoder_view decoder;

    /// Taking the lock invalidates a GPU's L1 cache, so the view is copied out of memory first.
    QEC_HOST_DEVICE void operator()(ring::call& request) const {
        decoder_view(decoder).get(request);
    }
};

/// Runs a reset on one thread of a dispatcher's kernel.
struct reset_call {
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request) const { decoder.reset(request); }
};

/// Runs an enqueue on a dispatcher's thread block, which also decodes a complete volume by calling
/// the device decoder. If that hands the volume to another kernel, the enqueue is answered at once.
template <class DeviceDecoder>
struct decoding_enqueue {
    static constexpr unsigned num_threads = DeviceDecoder::num_threads;
    decoder_view decoder;
    DeviceDecoder device_decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request, gpu::team block) const {
        const decoder_view copy = decoder;
        if (!copy.enqueue(request, block))
            return;
        if constexpr (requires { device_decoder.predecode(copy.shot(), block); }) {
            if (block.sync(device_decoder.predecode(copy.shot(), block))) {
                if (block.rank == 0)
                    copy.finish_volume();
                return;
            }
        }
        if constexpr (requires { device_decoder.hand_over(); }) {
            const uint32_t* const pending_decode =
                block.rank == 0 ? device_decoder.hand_over() : nullptr;
            if (pending_decode != nullptr)
                copy.finish_volume(pending_decode);
            if (block.sync(pending_decode != nullptr))
                return;
        }
        device_decoder(decoder.shot(), block);
        block.sync();
        if (block.rank == 0)
            decoder.finish_volume();
    }
};

/// The body of a dispatcher's kernel that serves all three calls with that device decoder.
template <class DeviceDecoder>
using decoding_loop =
    ring::detail::device_loop<false, get_call, reset_call, decoding_enqueue<DeviceDecoder>>;

/// The type of the function that launches a persistent kernel on CUDA.
using cuda_launcher = decltype(gpu::detail::persistent_code::launch);

/// Returns the launcher of the decoding_loop for the device decoder that `held` contains. Only a
/// build with CUDA defines it.
cuda_launcher decoding_loop_launcher(const std::any& held);

/// Runs an enqueue on a dispatcher's thread block, but defers the call if it completes a volume.
/// The dispatcher then launches a graph, which decodes it and ends with a finish_volume_node.
struct deferring_enqueue {
    static constexpr unsigned num_threads = 128;
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request, gpu::team block) const {
        if (decoder.enqueue(request, block) && block.rank == 0)
            request.status = ring::detail::deferred;
    }
};

/// The functions of a dispatcher whose kernel contains no decoder.
using calls_without_decoder = ring::device_functions<get_call, reset_call, deferring_enqueue>;

/// The graph node that applies a decoded volume's outcome, and releases the decoder's lock.
struct finish_volume_node {
    static constexpr unsigned num_threads = 1;
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(gpu::team /*block*/) const { decoder.finish_volume(); }
};

/// The arguments of the two nodes that surround the decoder in a graph that serves any call. The
/// graph has no branches, so it runs the decoder whether or not a volume is complete. The decoder
/// therefore works on staging buffers, and gets an empty syndrome unless a volume is complete.
struct staged_call {
    decoder_view decoder;
    ring::call* request;
    /// The staging buffers for the decoder's input, and for its status byte and observables.
    uint8_t* detectors;
    uint8_t* outcome;
    /// The first node writes here whether the call completed a volume.
    bool* is_complete;
};

/// The first node, which runs the call and stages the decoder's input.
struct before_decoding : staged_call {
    static constexpr unsigned num_threads = 128;

    QEC_HOST_DEVICE void operator()(gpu::team block) const {
        const bool completes = decoder.serve(*request, block);
        for (uint32_t byte = block.rank; byte < decoder.detector_bytes; byte += block.size)
            detectors[byte] = completes ? decoder.detectors[byte] : 0;
        if (block.rank == 0) {
            *is_complete = completes;
            outcome[0] = unfinished;
        }
    }
};

/// The last node, which applies the staged outcome if the call completed a volume.
struct after_decoding : staged_call {
    static constexpr unsigned num_threads = 1;

    QEC_HOST_DEVICE void operator()(gpu::team /*block*/) const {
        if (!*is_complete)
            return;
        decoder_view staged = decoder;
        staged.outcome = outcome;
        staged.finish_volume();
    }
};

} // namespace gr::qec::service
