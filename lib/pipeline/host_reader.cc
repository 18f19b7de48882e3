// Implements host_reader, which brings a source's shots into the host's memory. If the source makes
// its shots on a GPU, they are made there and copied back.

#include "pipeline/host_reader.h"

namespace gr::qec::pipeline {

host_reader::host_reader(std::shared_ptr<shot_source> source, gpu::device& device, size_t capacity)
    : d_source(std::move(source)), d_capacity(capacity) {
    const std::optional<row_sizes>& raw = d_source->raw_sizes;
    if (!raw)
        return;
    d_source->prepare(device);
    d_raw.emplace(gpu::host_device(), device, batch_sizes{raw->first, raw->second}, capacity);
    if (device.is_cuda())
        d_on_gpu.emplace(
            device, device,
            batch_sizes{raw->first, raw->second, shot_sizes().first, shot_sizes().second},
            capacity);
    d_queue = device.make_queue();
}

size_t host_reader::read(const row_pair& to, size_t max_shots, const stop_check& stop) {
    max_shots = std::min(max_shots, d_capacity);
    if (!d_queue)
        return d_source->read(to, max_shots, stop);
    const size_t count = d_source->read(d_raw->raw(), max_shots, stop);
    if (count == 0)
        return 0;
    if (d_on_gpu) {
        const row_pair on_gpu = d_on_gpu->shots();
        d_on_gpu->copy_from(*d_raw, {raw_first, raw_second}, count, *d_queue);
        d_source->make_shots(*d_queue, d_on_gpu->raw(), on_gpu, count);
        d_queue->copy(to.first, on_gpu.first, count * shot_sizes().first);
        d_queue->copy(to.second, on_gpu.second, count * shot_sizes().second);
    } else {
        d_source->make_shots(*d_queue, d_raw->raw(), to, count);
    }
    d_queue->finish();
    return count;
}

} // namespace gr::qec::pipeline
