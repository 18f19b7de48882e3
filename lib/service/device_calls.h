#pragma once

#include "decode/device_decoders.h"
#include "service/calls.h"

#include <gnuradio/qec/ring/device_functions.h>

// The calls as a device runs them: in a dispatcher's kernel, and as the nodes of graphs.

namespace gr::qec::service {

struct get_call {
    decoder_view decoder;

    /// Taking the lock empties a GPU's first cache, so the view is copied before.
    QEC_HOST_DEVICE void operator()(ring::call& request) const {
        decoder_view(decoder).get(request);
    }
};

struct reset_call {
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request) const { decoder.reset(request); }
};

/// Decodes on the dispatcher's own block.
template <class DeviceDecoder>
struct decoding_enqueue {
    static constexpr unsigned num_threads = DeviceDecoder::num_threads;
    decoder_view decoder;
    DeviceDecoder device_decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request, gpu::team block) const {
        const decoder_view copy = decoder;
        if (!copy.enqueue(request, block))
            return;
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

template <class DeviceDecoder>
using decoding_loop =
    ring::detail::device_loop<false, get_call, reset_call, decoding_enqueue<DeviceDecoder>>;

/// Leaves a complete volume to a graph.
struct deferring_enqueue {
    static constexpr unsigned num_threads = 128;
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(ring::call& request, gpu::team block) const {
        if (decoder.enqueue(request, block) && block.rank == 0)
            request.status = ring::detail::deferred;
    }
};

using calls_without_decoder = ring::device_functions<get_call, reset_call, deferring_enqueue>;

struct finish_volume_node {
    static constexpr unsigned num_threads = 1;
    decoder_view decoder;

    QEC_HOST_DEVICE void operator()(gpu::team /*block*/) const { decoder.finish_volume(); }
};

/// For a graph that serves any call, and so runs the decoder whether or not a volume is complete.
/// The decoder reads a copy of the detectors, which is empty unless one is.
struct staged_call {
    decoder_view decoder;
    ring::call* request;
    uint8_t* detectors;
    uint8_t* outcome;
    bool* is_complete;
};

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
