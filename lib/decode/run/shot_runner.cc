// Records the decoding of one shot as a graph: on a GPU, an upload, the decoder and a download.

#include "decode/run/shot_runner.h"

namespace gr::qec::decode {
namespace {

/// Returns the size of a shot's input and outputs, where a gap must be aligned.
size_t bytes_for(const prepared& decoder, bool finds_gap) {
    const size_t bytes = decoder.shape.bytes_of(field_set{"detectors", "status", "observables"});
    return finds_gap ? util::round_up(bytes, sizeof(float)) + sizeof(float) : bytes;
}

} // namespace

shot_runner::shot_runner(const prepared& decoder, gpu::stop_view stop, bool finds_gap)
    : d_finds_gap(finds_gap), d_input_bytes(decoder.shape.bytes_of(field_named("detectors"))),
      d_num_bytes(bytes_for(decoder, finds_gap)), d_worker(decoder.plan->make_worker(1)),
      d_shot(d_num_bytes), d_on_device(*decoder.device) {
    gpu::device& device = *decoder.device;
    d_shot.seen_by(device);
    uint8_t* const input = device.is_cuda() ? d_on_device.zeros<uint8_t>(d_num_bytes) : detectors();
    uint8_t* const status = input + d_input_bytes;
    d_decode.emplace(device, [&](gpu::queue& queue) {
        // The status goes up too, so that it stays `unfinished` if the decoder is stopped.
        if (device.is_cuda())
            queue.copy(input, detectors(), d_input_bytes + 1);
        d_worker->enqueue(queue, {.num_shots = 1,
                                  .detectors = input,
                                  .observables = status + 1,
                                  .status = status,
                                  .stop = stop,
                                  .gap = gap_in(input)});
        if (device.is_cuda())
            queue.copy(outcome(), status, d_num_bytes - d_input_bytes);
    });
    run();
}

} // namespace gr::qec::decode
