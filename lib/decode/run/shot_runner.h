#pragma once

// The way in which a host thread of the server decodes one shot or one window.

#include "decode/api/decoder.h"
#include "decode/api/results.h"
#include "gpu/awaited_graph.h"

namespace gr::qec::decode {

/// Decodes one shot in host memory and waits for it, with as little delay as the device allows.
class shot_runner {
public:
    /// Decodes an empty shot once, to warm up. The plan must outlive this object, and with
    /// `finds_gap` must have been made for that output.
    shot_runner(const prepared& decoder, gpu::stop_view stop, bool finds_gap = false);

    /// The caller writes the shot here.
    uint8_t* detectors() const { return d_shot.host(); }
    /// After run(), this holds the status byte and then the observables.
    uint8_t* outcome() const { return d_shot.host() + d_input_bytes; }

    /// After run(), this holds the gap. It is null unless the constructor asked for that.
    float* gap() const { return gap_in(d_shot.host()); }

    /// Decodes the shot, and returns when outcome() is ready. If the decoder was stopped first, the
    /// status is `unfinished`.
    void run() {
        *outcome() = unfinished;
        d_decode->run();
    }

private:
    /// Returns where the gap is in `d_shot` or its copy, if there is one.
    float* gap_in(uint8_t* shot) const {
        return d_finds_gap ? reinterpret_cast<float*>(shot + d_num_bytes) - 1 : nullptr;
    }

    const bool d_finds_gap;
    const size_t d_input_bytes;
    /// The size of `d_shot`.
    const size_t d_num_bytes;
    const std::unique_ptr<worker> d_worker;
    /// The shot's input, outcome and any gap, end to end, so that each direction takes one copy.
    gpu::shared_region d_shot;
    /// Owns the GPU's copy of `d_shot`. It is not used on the host.
    gpu::arena d_on_device;
    /// The recorded work of one run().
    std::optional<gpu::awaited_graph> d_decode;
};

} // namespace gr::qec::decode
