#pragma once

#include "decode/api/decoder.h"
#include "decode/api/results.h"
#include "gpu/awaited_graph.h"

namespace gr::qec::decode {

/// Decodes one shot in host memory and waits for it, with as little delay as the device allows.
class shot_runner {
public:
    /// Decodes an empty shot once. Keep the plan for as long.
    shot_runner(const prepared& chosen, size_t detector_bytes, size_t observable_bytes,
                gpu::stop_view stop);

    uint8_t* detectors() const { return d_shot.host(); }
    /// The status, and then the observables.
    uint8_t* outcome() const { return d_shot.host() + d_detector_bytes; }

    void run() {
        *outcome() = unfinished;
        d_decode->run();
    }

private:
    const size_t d_detector_bytes;
    const std::unique_ptr<worker> d_worker;
    gpu::shared_region d_shot;
    gpu::arena d_on_device;
    std::optional<gpu::awaited_graph> d_decode;
};

} // namespace gr::qec::decode
