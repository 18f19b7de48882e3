// This file implements gpu_calls, which orders the work() calls of a GPU block against its
// neighbours. A call is in flight until the kernels that it enqueued have finished.
//
// The waiting is done on the GPU. open_call() makes the call's queue wait for the events of its
// input and of the earlier readers of its output space. close_call() records one event after the
// block's launches, and gives it to every edge. GNU Radio learns the item counts only after that,
// so a neighbour never sees items, or free space, without the event that guards them. The block's
// thread waits only when too many of its calls are in flight.

#include "stream/gpu_calls.h"

#include "gpu/setup_scope.h"
#include "stream/cuda_buffer.h"

#include <fmt/format.h>

namespace gr::qec::stream {
namespace {

using namespace std::chrono_literals;

/// A block may have this many calls in flight, or one for each queue if that is more. It is enough
/// to hide the time that the scheduler takes between blocks, and few enough that a source does not
/// run far ahead.
constexpr size_t min_calls_in_flight = 4;
/// A block that allows it may have this many calls in flight after a run of quick calls, so that it
/// asks the driver less often.
constexpr size_t quick_calls_in_flight = 16;
/// Such a run has more calls than can be in flight, so a block with slow kernels never has one.
constexpr size_t min_quick_calls = 2 * quick_calls_in_flight;
/// A call is quick if it ends this soon after the one before it.
constexpr auto quick_call_gap = 25us;
/// A wait for an event checks this often whether the flowgraph is stopping.
constexpr auto stop_check_period = 20ms;
/// After a stop, work gets this many of those periods to finish before it is told to give up.
constexpr int grace_periods = 5;
/// Work gets this many while the stop may be a lock(), after which its results are still needed.
constexpr int lock_grace_periods = 50;
/// A thread that becomes idle this long after its last call has probably slept in between.
constexpr auto min_sleep_time = 100us;
/// The blocks of a flowgraph with more threads than this pause while anything is being set up.
constexpr int max_threads_without_pauses = 64;

/// Returns whether a call has finished, without waiting. A null event stands for no call.
bool poll_call(const gpu::event_ptr& ended) { return !ended || ended->wait_for(0us); }

} // namespace

gpu_calls::gpu_calls(gr::block& owner, const stream_options& options, size_t num_queues)
    : block_lifecycle(owner, &open_device(options.device), options.ring_bytes),
      d_queue_devices(num_queues, device()) {}

/// Creates new queues for a run, and asks for the block's observer. That is a set of hooks through
/// which a soak test watches and disturbs the calls, and other runs have none.
void gpu_calls::prepare() {
    // The queues are replaced, because a host queue that has met an error would skip the next run's
    // work.
    d_queues.clear();
    register_device_use(flowgraph(), d_owner, *device());
    for (gpu::device* queue_device : d_queue_devices) {
        register_device_use(flowgraph(), d_owner, *queue_device);
        d_queues.push_back(queue_device->make_queue());
    }
    d_in_flight.assign(std::max(d_queues.size(), quick_calls_in_flight), nullptr);
    d_num_quick_calls = 0;
    d_open_queue = nullptr;
    d_observer = nullptr;
    if (const std::shared_ptr<run_observer> observer = current_observer())
        d_observer = observer->observe_calls(d_owner, *device(), [this] { return should_stop(); });
}

gpu::queue& gpu_calls::queue() const {
    if (d_queues.empty())
        throw std::logic_error(d_owner.alias() + " has no queue until its flowgraph starts");
    return *d_queues[queue_index()];
}

/// Creates a flag that is raised if the flowgraph is stopped and the block's kernels are slow to
/// finish.
gpu::stop_flag& gpu_calls::make_stop_flag() {
    d_stop_flag = std::make_unique<gpu::stop_flag>(*device());
    return *d_stop_flag;
}

size_t gpu_calls::usual_calls_in_flight() const {
    return std::max(d_queues.size(), min_calls_in_flight);
}

size_t gpu_calls::max_calls_in_flight() const {
    return d_allows_more_quick_calls && d_num_quick_calls >= min_quick_calls
               ? quick_calls_in_flight
               : usual_calls_in_flight();
}

bool gpu_calls::can_open_call() {
    // A queue's events finish in order. So this polls the middle call in flight now and then, and
    // if that has finished, the driver need not be asked about the older ones.
    if (const size_t half = max_calls_in_flight() / 2;
        d_queues.size() == 1 && d_num_calls % half == 0)
        poll_call(earlier_call(half + 1));
    return poll_call(oldest_call());
}

/// Polls the oldest call while the thread has nothing else to do, so that the next call need not.
void gpu_calls::on_idle() {
    const bool has_slept = std::chrono::steady_clock::now() - d_last_call_time > min_sleep_time;
    run_guarded([&] {
        can_open_call();
        // Recording an event brings the driver back into this CPU core's caches.
        if (has_slept && !d_queues.empty())
            queue().record();
    });
}

bool gpu_calls::await_oldest_call() { return !oldest_call() || await(oldest_call()); }

bool gpu_calls::await(const gpu::event_ptr& event) const {
    while (!event->wait_for(stop_check_period))
        if (should_stop())
            return false;
    // Work that was told to give up also finishes, but its results must not be used.
    return !flowgraph().is_abandoned();
}

/// Reduces a fixed-rate block's number of output items, so that the input of all its calls in
/// flight fits in the input ring buffers together.
int gpu_calls::limit_call_size(int num_items) const {
    const int multiple = d_owner.output_multiple();
    for (int port = 0; d_owner.fixed_rate() && port < num_inputs(d_owner); ++port) {
        const auto input_share = static_cast<int>(
            cuda_buffer::of_input(d_owner, port).edge().capacity() / usual_calls_in_flight());
        const int num_outputs_per_share = d_owner.fixed_rate_ninput_to_noutput(
            input_share + static_cast<int>(d_owner.history()) - 1);
        num_items = std::min(
            num_items, std::max(min_call_size(), num_outputs_per_share / multiple * multiple));
    }
    return num_items;
}

/// Returns the smallest number of output items that the block can be asked for.
int gpu_calls::min_call_size() const {
    return util::round_up(std::max(1, d_owner.min_noutput_items()), d_owner.output_multiple());
}

/// Returns whether any input comes from a block with long kernels, directly or through GPU blocks.
bool gpu_calls::has_slow_input() const {
    for (int port = 0; port < num_inputs(d_owner); ++port)
        if (cuda_buffer::of_input(d_owner, port).is_slow())
            return true;
    return false;
}

/// Reduces a call's number of output items, and its `num_available`, to what one batch of slow
/// input gives.
int gpu_calls::limit_to_next_batch(int num_items, gr_vector_int& num_available) const {
    if (!d_follows_every_batch && !has_slow_input())
        return num_items;
    gr_vector_int limits = num_available;
    for (int port = 0; port < num_inputs(d_owner); ++port) {
        const int64_t first = cuda_buffer::read_position(d_owner, port);
        const int64_t end = cuda_buffer::of_input(d_owner, port)
                                .edge()
                                .end_of_next_batch(device(), first + d_owner.history() - 1);
        limits[port] = static_cast<int>(std::min(end, first + num_available[port]) - first);
    }
    if (limits == num_available)
        return num_items;

    const int multiple = d_owner.output_multiple();
    if (d_owner.fixed_rate()) {
        const int num_outputs = d_owner.fixed_rate_ninput_to_noutput(std::ranges::min(limits));
        return std::min(num_items, std::max(min_call_size(), num_outputs / multiple * multiple));
    }
    // As the scheduler does, this halves the call until the block's forecast fits.
    gr_vector_int required(limits.size());
    for (;; num_items = std::max(min_call_size(), num_items / 2 / multiple * multiple)) {
        d_owner.forecast(num_items, required);
        if (num_items <= min_call_size() || std::ranges::equal(required, limits, std::less_equal()))
            break;
    }
    for (size_t port = 0; port < limits.size(); ++port)
        num_available[port] = std::clamp(required[port], limits[port], num_available[port]);
    return num_items;
}

void gpu_calls::open_call(gpu::queue& queue, int num_items, const gr_vector_int& num_available) {
    if (is_call_open())
        throw std::logic_error("wait_for_work() was not followed by mark_work_done()");
    if (&queue.owner().whole() != &device()->whole())
        throw std::logic_error(fmt::format("the block runs on {}, but its queue is on {}",
                                           device()->name(), queue.owner().name()));
    // An observer allocates within calls, and a flowgraph should not wait for itself.
    if (flowgraph().num_threads() > max_threads_without_pauses && !is_observed())
        gpu::wait_for_setups();
    d_open_queue = &queue;
    d_inputs.resize(num_inputs(d_owner));
    d_outputs.resize(num_outputs(d_owner));
    for (int index = 0; index < std::ssize(d_inputs); ++index) {
        cuda_buffer& from = cuda_buffer::of_input(d_owner, index);
        const int64_t first = cuda_buffer::read_position(d_owner, index);
        item_range items{first, from.write_position()};
        if (d_owner.fixed_rate())
            items.end = first + d_owner.fixed_rate_noutput_to_ninput(num_items);
        else if (!num_available.empty())
            items.end = first + num_available[index];
        from.edge().before_read(queue, items);
        d_inputs[index] = {items, 0};
    }
    for (int index = 0; index < std::ssize(d_outputs); ++index) {
        cuda_buffer& to = cuda_buffer::of_output(d_owner, index);
        d_outputs[index] = {{to.write_position(), to.write_position() + num_items}, 0};
        to.edge().before_write(queue, d_outputs[index].offered);
    }
}

void gpu_calls::close_call(gpu::queue& queue) {
    if (d_open_queue != &queue)
        throw std::logic_error("mark_work_done() must follow wait_for_work() on the same queue");
    const gpu::event_ptr ended = queue.record();
    // An edge keeps an event until a poll has seen it finish. When a run of quick calls ends,
    // can_open_call() skips some older calls, so each call is polled as it leaves `d_in_flight`.
    poll_call(std::exchange(earlier_call(d_in_flight.size()), ended));
    d_open_queue = nullptr;
    ++d_num_calls;
    const auto now = std::chrono::steady_clock::now();
    const bool is_quick = now - std::exchange(d_last_call_time, now) < quick_call_gap;
    d_num_quick_calls = is_quick ? d_num_quick_calls + 1 : 0;
    for (int index = 0; index < std::ssize(d_inputs); ++index) {
        const item_range items = d_inputs[index].offered;
        if (cuda_buffer::read_position(d_owner, index) != items.begin)
            throw std::logic_error("gr::block::consume() freed items that the call still reads");
        cuda_buffer::of_input(d_owner, index).edge().after_read(device(), items, ended);
    }
    // Only a block with long kernels needs a stop flag.
    const bool is_slow = d_stop_flag || has_slow_input();
    for (int index = 0; index < std::ssize(d_outputs); ++index)
        cuda_buffer::of_output(d_owner, index).set_written(ended, is_slow);
}

/// Lets a soak test's observer reduce what a call is offered, and returns its number of output
/// items.
int gpu_calls::limit_for_observer(int num_items, gr_vector_int& num_available) const {
    const io_signature::sptr signature = d_owner.input_signature();
    if (num_outputs(d_owner) == 0 && num_items > min_call_size()) {
        const int size =
            d_observer->choose_size(min_call_size(), num_items, signature->sizeof_stream_item(0));
        num_items = size / d_owner.output_multiple() * d_owner.output_multiple();
    }
    if (d_owner.fixed_rate() || num_available.empty())
        return num_items;
    gr_vector_int required(num_available.size());
    d_owner.forecast(num_items, required);
    for (int port = 0; port < std::ssize(required); ++port)
        num_available[port] =
            d_observer->choose_size(std::max(required[port], static_cast<int>(d_owner.history())),
                                    num_available[port], signature->sizeof_stream_item(port));
    return num_items;
}

/// Returns the parts of the rings that the open call may use.
call_memory gpu_calls::open_memory() const {
    const auto memory_of = [this](cuda_buffer& buffer, item_range items) {
        return std::span(buffer.edge().address(device(), items.begin),
                         items.size() * buffer.get_sizeof_item());
    };
    call_memory ports;
    for (int port = 0; port < std::ssize(d_inputs); ++port)
        ports.inputs.push_back(
            memory_of(cuda_buffer::of_input(d_owner, port), d_inputs[port].offered));
    for (int port = 0; port < std::ssize(d_outputs); ++port)
        ports.outputs.push_back(
            memory_of(cuda_buffer::of_output(d_owner, port), d_outputs[port].offered));
    return ports;
}

/// Has a soak test's observer run the open call's `work`, which must use `inputs` and `outputs`.
int gpu_calls::run_observed(gr_vector_const_void_star& inputs, gr_vector_void_star& outputs,
                            const std::function<int()>& work) const {
    return d_observer->run_call(*d_open_queue, open_memory(), [&](call_memory& ports) {
        std::ranges::transform(ports.inputs, inputs.begin(), std::ranges::data);
        std::ranges::transform(ports.outputs, outputs.begin(), std::ranges::data);
        const int result = work();
        for (int port = 0; port < std::ssize(d_outputs); ++port) {
            const size_t num_bytes = (d_outputs[port].num_counted + std::max(result, 0)) *
                                     cuda_buffer::of_output(d_owner, port).get_sizeof_item();
            std::span<uint8_t>& space = ports.outputs[port];
            space = space.first(std::min(num_bytes, space.size()));
        }
        return result;
    });
}

/// Adds to the items consumed or produced on one port, and throws std::logic_error if the port or
/// the count is invalid. `verb` is for the error message.
void gpu_calls::count_items(std::vector<port_state>& ports, int index, int num_items,
                            const char* verb) const {
    if (index < 0 || index >= std::ssize(ports))
        throw std::logic_error(
            fmt::format("{} {} items on port {}, which it lacks", d_owner.alias(), verb, index));
    port_state& state = ports[index];
    state.num_counted += num_items;
    if (num_items < 0 || state.num_counted > state.offered.size())
        throw std::logic_error(fmt::format("{} {} {} items on port {}, but was offered {}",
                                           d_owner.alias(), verb, state.num_counted, index,
                                           state.offered.size()));
}

void gpu_calls::consume(int port, int num_items) {
    count_items(d_inputs, port, num_items, "consumed");
}

void gpu_calls::produce(int port, int num_items) {
    count_items(d_outputs, port, num_items, "produced");
}

void gpu_calls::consume_each(int num_items) {
    for (int index = 0; index < std::ssize(d_inputs); ++index)
        consume(index, num_items);
}

/// Converts what the block's work() returned to what general_work() must return, and counts the
/// items as produced.
int gpu_calls::return_value(int result) {
    if (result < gr::block::WORK_CALLED_PRODUCE)
        throw std::logic_error(fmt::format("{} returned {} items", d_owner.alias(), result));
    if (result == gr::block::WORK_DONE || d_outputs.empty())
        return result;
    if (result != gr::block::WORK_CALLED_PRODUCE)
        for (int index = 0; index < std::ssize(d_outputs); ++index)
            produce(index, result);
    // If all outputs have the same count, it is returned rather than passed to produce(). The
    // scheduler propagates tags before it produces a returned count, so no reader misses them.
    const int64_t count = d_outputs.front().num_counted;
    if (std::ranges::count(d_outputs, count, &port_state::num_counted) != std::ssize(d_outputs))
        return gr::block::WORK_CALLED_PRODUCE;
    std::ranges::fill(d_outputs, port_state{});
    return static_cast<int>(count);
}

/// Passes the consumed and produced counts to GNU Radio.
void gpu_calls::commit_counts() {
    for (int index = 0; index < std::ssize(d_inputs); ++index)
        d_owner.consume(index, static_cast<int>(std::exchange(d_inputs[index], {}).num_counted));
    for (int index = 0; index < std::ssize(d_outputs); ++index)
        d_owner.produce(index, static_cast<int>(std::exchange(d_outputs[index], {}).num_counted));
}

/// Waits for all the block's enqueued work, then rethrows the first error that a wait met. If the
/// block was stopped and the grace periods run out, it abandons the run and raises the stop flag.
void gpu_calls::drain(bool is_complete) {
    // The queues are waited for too, because a call that threw may have left work on its queue, and
    // a message handler may have left work on any.
    std::vector<std::function<gpu::event_ptr()>> last_events;
    for (const gpu::event_ptr& ended : d_in_flight)
        last_events.emplace_back([ended] { return ended; });
    for (const std::unique_ptr<gpu::queue>& owned : d_queues)
        last_events.emplace_back([&owned] { return owned->record(); });
    if (is_call_open())
        last_events.emplace_back([this] { return d_open_queue->record(); });

    std::exception_ptr error;
    int num_periods = 0;
    for (const auto& get_event : last_events) {
        try {
            for (const gpu::event_ptr last = get_event();
                 last && !last->wait_for(stop_check_period);) {
                const bool may_resume = !flowgraph().is_stopped() && !flowgraph().has_failed() &&
                                        !flowgraph().is_abandoned();
                if ((!is_complete || should_stop()) &&
                    ++num_periods >= (may_resume ? lock_grace_periods : grace_periods)) {
                    flowgraph().abandon();
                    if (d_stop_flag)
                        d_stop_flag->raise();
                }
            }
        } catch (...) {
            error = error ? error : std::current_exception();
        }
    }
    if (error)
        std::rethrow_exception(error);
}

} // namespace gr::qec::stream
