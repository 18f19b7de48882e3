// This file declares the machinery behind gpu_block and gpu_ports. Here a "call" is one call of a
// block's work(), and it is "in flight" until the kernels that it enqueued have finished.

#pragma once

#include "gpu/stop_flag.h"
#include "stream/block_lifecycle.h"
#include "stream/placement.h"
#include "stream/run_observer.h"

#include <gnuradio/qec/stream/options.h>

namespace gr::qec::stream {

/// The life cycle of a GPU block. It owns the block's queues, and orders each call's kernels
/// against the work of the neighbouring blocks.
///
/// The steps of a call are await_oldest_call(), open_call(), the block's launches, close_call() and
/// commit_counts(). All of them run on the block's thread.
class gpu_calls final : public block_lifecycle {
public:
    /// Opens the block's device. `num_queues` is 0 for a block that brings its own queue.
    gpu_calls(gr::block& owner, const stream_options& options, size_t num_queues);

    /// Returns the object that belongs to `block`, which must be a GPU block.
    static gpu_calls& of(const gr::block& block) {
        return dynamic_cast<gpu_calls&>(*block_lifecycle::of(block));
    }

    /// Gives the block one queue on each of `devices`, from the next prepare() on. Each must be
    /// able to use the memory of the block's device.
    void set_queue_devices(std::vector<gpu::device*> devices) {
        d_queue_devices = std::move(devices);
    }

    /// Creates new queues for a run. Call it from check_topology().
    void prepare();

    /// Returns the queue of the current call. Successive calls use the queues in turn. Throws
    /// std::logic_error before the first prepare().
    gpu::queue& queue() const;
    size_t queue_index() const { return d_num_calls % d_queue_devices.size(); }

    /// Creates a flag that is raised if the flowgraph is stopped and the block's kernels are slow
    /// to finish. Long kernels poll it and give up. Call it from acquire(); it replaces any earlier
    /// flag.
    gpu::stop_flag& make_stop_flag();

    /// Lets a block with one queue have more calls in flight than the usual four, while they are
    /// quick. A block must ask for that, since it may have a resource for each of its four calls.
    void allow_more_quick_calls() { d_allows_more_quick_calls = true; }
    /// Returns whether the block may have one more call in flight. It does not wait.
    bool can_open_call();
    /// Waits until the block may have one more call in flight. Returns false if the flowgraph is
    /// stopping.
    bool await_oldest_call();
    /// Waits for `event`. Returns false if the flowgraph is stopping, and the work's results must
    /// then not be used.
    bool await(const gpu::event_ptr& event) const;

    /// Reduces a fixed-rate block's number of output items, so that the input of all its calls in
    /// flight fits in the input ring buffers together. For other blocks it returns `num_items`.
    int limit_call_size(int num_items) const;

    /// Makes limit_to_next_batch() apply to all input, and not only to that from slow work.
    void follow_every_batch() { d_follows_every_batch = true; }
    /// Reduces a call's number of output items, and its `num_available`, to what one batch of slow
    /// input gives. Taking all that a decoder has enqueued would hold back its first results until
    /// the last has finished.
    int limit_to_next_batch(int num_items, gr_vector_int& num_available) const;

    /// Makes `queue` wait for the call's input, and for the readers of the space for `num_items` of
    /// output. `num_available` matters only to a block whose rate is not fixed. If it is empty,
    /// such a block waits for all published input. Throws std::logic_error if a call is already
    /// open, or the queue belongs to another GPU.
    void open_call(gpu::queue& queue, int num_items, const gr_vector_int& num_available);
    /// Records the event that ends the call's work, and gives it to the block's edges. Throws
    /// std::logic_error unless the call was opened on `queue`, or if the block has called
    /// gr::block::consume().
    void close_call(gpu::queue& queue);
    bool is_call_open() const { return d_open_queue != nullptr; }

    /// Returns whether this run is part of a soak. The next three functions are only for such a
    /// run.
    bool is_observed() const { return d_observer != nullptr; }
    /// Lets the observer reduce what a call is offered, and returns its number of output items. The
    /// output's buffer has already done that for the space.
    int limit_for_observer(int num_items, gr_vector_int& num_available) const;
    /// Has the observer run the open call's `work`, which must use `inputs` and `outputs`.
    int run_observed(gr_vector_const_void_star& inputs, gr_vector_void_star& outputs,
                     const std::function<int()>& work) const;
    /// Shows the observer an open call whose work it cannot run.
    void show_to_observer() const { d_observer->before_launches(*d_open_queue, open_memory()); }

    /// These three only count items, until commit_counts(). GNU Radio's own versions would show the
    /// counts to the neighbours before the call's event exists. They throw std::logic_error for a
    /// port that does not exist, or for more items than were offered.
    void consume(int port, int num_items);
    void produce(int port, int num_items);
    void consume_each(int num_items);
    /// Converts what the block's work() returned to what general_work() must return, and counts the
    /// items as produced. Call it before commit_counts().
    int return_value(int result);
    /// Passes the consumed and produced counts to GNU Radio. Call it after close_call().
    void commit_counts();

private:
    /// The items that the current call may use on one port, and how many it has consumed or
    /// produced.
    struct port_state {
        item_range offered;
        int64_t num_counted;
    };

    int min_call_size() const;
    bool has_slow_input() const;
    call_memory open_memory() const;
    void on_idle() override;
    void drain(bool is_complete) override;
    void count_items(std::vector<port_state>& ports, int index, int num_items,
                     const char* verb) const;
    /// Returns how many calls the block may have in flight while its calls are not quick.
    size_t usual_calls_in_flight() const;
    /// Returns how many calls the block may have in flight now.
    size_t max_calls_in_flight() const;
    /// Returns the entry of d_in_flight for the call that is `age` calls before the next one.
    gpu::event_ptr& earlier_call(size_t age) {
        return d_in_flight[(d_num_calls + d_in_flight.size() - age) % d_in_flight.size()];
    }
    /// Returns the event of the call that must finish before the next one may open, or null.
    gpu::event_ptr& oldest_call() { return earlier_call(max_calls_in_flight()); }

    std::vector<gpu::device*> d_queue_devices;
    std::vector<std::unique_ptr<gpu::queue>> d_queues;
    std::unique_ptr<gpu::stop_flag> d_stop_flag;
    /// This is null except during a soak.
    std::shared_ptr<call_observer> d_observer;
    bool d_follows_every_batch = false;
    bool d_allows_more_quick_calls = false;
    /// A circular buffer of the events that end the latest calls. An entry is null until it is
    /// first used.
    std::vector<gpu::event_ptr> d_in_flight;
    /// The number of calls that have been closed.
    size_t d_num_calls = 0;
    /// How many of the latest calls have each followed the one before it quickly.
    size_t d_num_quick_calls = 0;
    /// When the latest call was closed.
    std::chrono::steady_clock::time_point d_last_call_time;

    /// The queue of the open call, or null between calls.
    gpu::queue* d_open_queue = nullptr;
    std::vector<port_state> d_inputs;
    std::vector<port_state> d_outputs;
};

} // namespace gr::qec::stream
