// Decodes one batch that is already on the device, and times that alone.

#include "decode/run/baseline.h"

#include "decode/registry.h"
#include "gpu/arena.h"
#include "util/background.h"

namespace gr::qec::decode {

baseline_result run_baseline(const model& model, const std::string& name,
                             const parameter_map& parameters, const std::string& placement,
                             std::span<const uint8_t> shots, size_t num_copies) {
    const size_t num_distinct = shots.size() / model.detector_bytes();
    const size_t num_shots = num_distinct * num_copies;
    if (num_shots == 0 || num_shots > INT32_MAX)
        throw std::invalid_argument("one launch takes from 1 to 2^31 - 1 shots");
    const prepared decoder = prepare(name, model, parameters, gpu::open_device(placement));
    util::await_background();
    gpu::arena memory(*decoder.device);
    const gpu::stop_flag never_raised(*decoder.device);
    const std::unique_ptr<worker> batch_worker = decoder.plan->make_worker(num_shots);
    batch all = decoder.shape.allocate(memory, {"detectors", "observables", "status"}, num_shots);
    all.stop = never_raised.view();
    uint8_t* const detectors = array_of(all, field_named("detectors"));

    const std::unique_ptr<gpu::queue> queue = decoder.device->make_queue();
    for (size_t copy = 0; copy < num_copies; ++copy)
        queue->copy(detectors + copy * shots.size(), copy == 0 ? shots.data() : detectors,
                    shots.size());
    queue->finish();
    const auto start_time = std::chrono::steady_clock::now();
    batch_worker->enqueue(*queue, all);
    queue->finish();
    baseline_result result{
        std::chrono::duration<double>(std::chrono::steady_clock::now() - start_time).count(),
        std::vector<uint8_t>(num_distinct * model.observable_bytes()),
        std::vector<uint8_t>(num_distinct)};
    queue->copy(result.observables.data(), all.observables, result.observables.size());
    queue->copy(result.status.data(), all.status, result.status.size());
    queue->finish();
    return result;
}

} // namespace gr::qec::decode
