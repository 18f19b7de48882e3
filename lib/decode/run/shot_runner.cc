#include "decode/run/shot_runner.h"

namespace gr::qec::decode {

shot_runner::shot_runner(const prepared& chosen, size_t detector_bytes, size_t observable_bytes,
                         gpu::stop_view stop)
    : d_detector_bytes(detector_bytes), d_worker(chosen.plan->make_worker(1)),
      d_shot(detector_bytes + 1 + observable_bytes), d_on_device(*chosen.device) {
    gpu::device& device = *chosen.device;
    d_shot.seen_by(device);
    uint8_t* shot = device.is_cuda()
                        ? d_on_device.zeros<uint8_t>(detector_bytes + 1 + observable_bytes)
                        : detectors();
    uint8_t* status = shot + detector_bytes;
    d_decode.emplace(device, [&](gpu::queue& on) {
        if (device.is_cuda())
            on.copy(shot, detectors(), detector_bytes + 1);
        d_worker->enqueue(on, {.num_shots = 1,
                               .detectors = shot,
                               .observables = status + 1,
                               .status = status,
                               .stop = stop});
        if (device.is_cuda())
            on.copy(outcome(), status, 1 + observable_bytes);
    });
    run();
}

} // namespace gr::qec::decode
