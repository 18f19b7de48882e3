#pragma once

// The device decoder of Relay-BP with its predecoder, which a persistent kernel's block calls for
// one shot. The predecoder is a quick first stage that solves only easy shots, and gives the others
// up.

#include "decode/bp/half2/kernel.h"
#include "decode/predecoder/search.h"

namespace gr::qec::decode {

/// Half-precision Relay-BP, with the predecoder as its predecode().
struct predecoded_device_decoder : bp::half2_device_decoder {
    predecoder::view first_stage;

    size_t shared_bytes() const {
        return std::max(half2_device_decoder::shared_bytes(), workspace_bytes(first_stage));
    }

    /// Runs the predecoder on the shot, and returns whether that solved it. On the host, it returns
    /// false.
    QEC_HOST_DEVICE bool predecode([[maybe_unused]] const batch& one_shot,
                                   [[maybe_unused]] gpu::team block) const {
#ifdef __CUDA_ARCH__
        // The copy is one trip to memory, in place of one at the first use of each member.
        const predecoder::view model = first_stage;
        return predecoder::search(model, {gpu::shared_scratch<scratch_unit>()}, block)
            .solve(one_shot, 0);
#else
        return false;
#endif
    }
};

} // namespace gr::qec::decode
