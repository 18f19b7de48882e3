#pragma once

#include "gpu/stop_flag.h"
#include "stream/block.h"

#include <gnuradio/qec/stream/options.h>

namespace gr::qec::stream {

/// A block whose work() gets device addresses and only enqueues on queue(). The queue waits for the
/// items of that call, and for the readers of the space that it overwrites.
class gpu_block : public block {
public:
    place where() const final { return &d_device; }
    size_t ring_bytes() const final { return d_ring_bytes; }

protected:
    /// With several queues, calls take turns on them and may run side by side.
    gpu_block(gpu::device& device, size_t ring_bytes, size_t num_queues = 1);

    /// The queue of the current call.
    gpu::queue& queue() const { return *d_queues[queue_index()]; }
    size_t queue_index() const { return d_num_calls % d_queues.size(); }

    /// Raised when the flowgraph is stopped and this block's work is slow to finish.
    gpu::stop_view stop_flag() const { return d_stop->view(); }

private:
    void make_queues() final;
    int call(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) final;
    void drain(bool is_complete) final;

    gpu::device& d_device;
    size_t d_ring_bytes;
    std::vector<std::unique_ptr<gpu::queue>> d_queues;
    std::unique_ptr<gpu::stop_flag> d_stop;
    /// The ends of the latest calls. A new call waits for the oldest.
    std::vector<gpu::event_ptr> d_in_flight;
    size_t d_num_calls = 0;
};

/// Opens the device of that name. The first "auto" of a process logs what it chose.
gpu::device& open_device(const std::string& placement);

} // namespace gr::qec::stream
