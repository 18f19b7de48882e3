#pragma once

#include "gpu/stop_flag.h"
#include "stream/member.h"
#include "stream/placement.h"

#include <gnuradio/qec/stream/options.h>

namespace gr::qec::stream {

/// Orders a GPU block's calls against its neighbours' work, for gpu_block and gpu_ports alike.
/// A call is await_room(), open(), the block's launches, close() and settle().
class gpu_calls final : public block_lifecycle {
public:
    /// With no queues, the block brings its own.
    gpu_calls(gr::block& owner, const stream_options& options, size_t num_queues);

    static gpu_calls& of(const gr::block& block) {
        return dynamic_cast<gpu_calls&>(*block_lifecycle::of(block));
    }

    /// Puts each queue on a device of its own, which has the memory of the block's.
    void place_queues(std::vector<gpu::device*> devices) { d_queue_devices = std::move(devices); }

    /// For check_topology().
    void prepare();

    /// The queue whose turn it is.
    gpu::queue& queue() const;
    size_t queue_index() const { return d_num_calls % d_queue_devices.size(); }

    /// For acquire(). It is raised when the flowgraph is stopped and work is slow to finish.
    gpu::stop_flag& make_stop_flag();

    /// Whether the block may have one more call in flight.
    bool can_open_call();
    /// These return false if the flowgraph is stopping.
    bool await_oldest_call();
    bool await(const gpu::event_ptr& event) const;

    /// As many of these items as let all calls in flight fit in the input rings.
    int limit_call_size(int num_items) const;

    /// Makes the queue wait for the call's input, and for the readers of the space for its output.
    /// `num_available` matters only to a block whose rate is not fixed, and may be empty.
    void open_call(gpu::queue& queue, int num_items, const gr_vector_int& num_available);
    /// Tells the neighbours which event ends the call's work.
    void close_call(gpu::queue& queue);
    bool is_call_open() const { return d_open_queue != nullptr; }

    // GNU Radio would show these to the neighbours at once, so they wait for settle().
    void consume(int port, int num_items);
    void produce(int port, int num_items);
    void consume_each(int num_items);
    /// Before settle(): takes what work() returned, and gives what general_work() must return.
    int return_value(int result);
    void commit_counts();

private:
    struct port_state {
        item_range offered;
        int64_t num_counted;
    };

    void on_idle() override;
    void drain(bool is_complete) override;
    void count_items(std::vector<port_state>& ports, int index, int num_items,
                     const char* verb) const;
    gpu::event_ptr& oldest_call() { return d_in_flight[d_num_calls % d_in_flight.size()]; }

    std::vector<gpu::device*> d_queue_devices;
    std::vector<std::unique_ptr<gpu::queue>> d_queues;
    std::unique_ptr<gpu::stop_flag> d_stop_flag;
    /// The ends of the latest calls. A new call waits for the oldest.
    std::vector<gpu::event_ptr> d_in_flight;
    size_t d_num_calls = 0;
    size_t d_num_calls_when_idle = 0;

    gpu::queue* d_open_queue = nullptr;
    std::vector<port_state> d_inputs;
    std::vector<port_state> d_outputs;
};

} // namespace gr::qec::stream
