// This file implements gpu_ports, which gives device buffers to a block that cannot derive from
// gpu_block. It forwards to gpu_calls, which orders the block's GPU work against that of its
// neighbours. The block's author must forward check_topology(), start() and stop() by hand, and put
// wait_for_work() and mark_work_done() around each call's launches. A step that is missing fails
// the flowgraph with an error that names it.

#include "stream/cuda_buffer.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/stream/gpu_ports.h>

namespace gr::qec {

/// Returns a signature like `plain` whose ports use device buffers.
io_signature::sptr gpu_ports::signature(const io_signature::sptr& plain) {
    return stream::cuda_buffer::typed(plain);
}

gpu_ports::gpu_ports(gr::block& owner, const stream_options& options)
    : d_owner(owner), d_calls(std::make_unique<stream::gpu_calls>(owner, options, 0)) {
    if (!stream::cuda_buffer::is_typed(owner.input_signature()) ||
        !stream::cuda_buffer::is_typed(owner.output_signature()))
        throw std::logic_error(owner.name() +
                               " must make its signatures by gpu_ports::signature()");
}

gpu_ports::~gpu_ports() = default;

/// Returns the block's device, whose make_queue() or wrap_stream() gives it a queue.
gpu::device& gpu_ports::where() const { return *d_calls->device(); }

bool gpu_ports::check_topology() {
    d_calls->join_flowgraph([this] { d_calls->prepare(); });
    return true;
}

bool gpu_ports::start() {
    return d_calls->start([this] { where().activate(); });
}

bool gpu_ports::stop() {
    // If an exception leaves work(), GNU Radio calls stop() while the stack unwinds, and would then
    // hang. Failing the flowgraph here ends the other blocks instead.
    if (d_calls->is_call_open() && std::uncaught_exceptions() > 0 &&
        !d_calls->flowgraph().should_end(&d_owner)) {
        d_calls->run_guarded(
            [] { throw std::runtime_error("work() threw what GNU Radio has logged"); });
        stream::mark_ended(d_owner);
    }
    return d_calls->stop([](bool /*is_complete*/) {});
}

/// Makes `queue` wait for the call's input, and for the readers of its output space. If the
/// flowgraph is stopping, it ends the block's thread.
void gpu_ports::wait_for_work(gpu::queue& queue, int num_items) {
    d_calls->run_guarded([&] {
        if (!d_calls->has_begun())
            throw std::logic_error("its start() must call that of its gpu_ports");
        if (!d_calls->flowgraph().should_end(&d_owner) && d_calls->await_oldest_call())
            d_calls->open_call(queue, num_items, {});
        if (d_calls->is_call_open() && d_calls->is_observed())
            d_calls->show_to_observer();
    });
    if (!d_calls->is_call_open() || d_calls->flowgraph().should_end(&d_owner))
        stream::end_calling_block(d_owner, d_calls->flowgraph().has_failed());
}

/// Lets the neighbouring blocks wait for what the call has enqueued on `queue`.
void gpu_ports::mark_work_done(gpu::queue& queue) {
    const bool has_closed = d_calls->run_guarded([&] {
        d_calls->close_call(queue);
        d_calls->commit_counts();
    });
    if (!has_closed)
        stream::end_calling_block(d_owner, true);
}

void gpu_ports::consume(int port, int num_items) { d_calls->consume(port, num_items); }
void gpu_ports::produce(int port, int num_items) { d_calls->produce(port, num_items); }

/// Makes the current exception the flowgraph's error, and returns WORK_DONE for work() to return.
int gpu_ports::fail() {
    d_calls->run_guarded([error = std::current_exception()] { std::rethrow_exception(error); });
    return gr::block::WORK_DONE;
}

} // namespace gr::qec
