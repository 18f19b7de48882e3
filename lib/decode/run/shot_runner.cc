// Records the decoding of one shot as a graph: on a GPU, an upload, the decoder and a download.

#include "decode/run/shot_runner.h"

namespace gr::qec::decode {

shot_runner::shot_runner(const prepared& decoder, gpu::stop_view stop)
    : d_input_bytes(decoder.shape.bytes_of(field_named("detectors"))),
      d_outcome_bytes(decoder.shape.bytes_of(field_set{"status", "observables"})),
      d_worker(decoder.plan->make_worker(1)), d_shot(d_input_bytes + d_outcome_bytes),
      d_on_device(*decoder.device) {
    gpu::device& device = *decoder.device;
    d_shot.seen_by(device);
    uint8_t* const input = device.is_cuda()
                               ? d_on_device.zeros<uint8_t>(d_input_bytes + d_outcome_bytes)
                               : detectors();
    uint8_t* const status = input + d_input_bytes;
    d_decode.emplace(device, [&](gpu::queue& queue) {
        // The status goes up too, so that it stays `unfinished` if the decoder is stopped.
        if (device.is_cuda())
            queue.copy(input, detectors(), d_input_bytes + 1);
        d_worker->enqueue(queue, {.num_shots = 1,
                                  .detectors = input,
                                  .observables = status + 1,
                                  .status = status,
                                  .stop = stop});
        if (device.is_cuda())
            queue.copy(outcome(), status, d_outcome_bytes);
    });
    run();
}

} // namespace gr::qec::decode
