// This file implements gpu_block and its fixed-rate subclasses, the base classes of GPU blocks.
// They map GNU Radio's virtual functions to acquire(), begin(), need(), work() and end(). The
// gpu_calls object in `d_calls` owns the queues, orders each call against the neighbouring blocks'
// work, and catches exceptions.

#include "stream/cuda_buffer.h"
#include "stream/fixed_rate.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/stream/gpu_block.h>

#include <climits>
#include <cmath>

namespace gr::qec {
namespace {

int clamp_to_int(uint64_t count) { return static_cast<int>(std::min<uint64_t>(count, INT_MAX)); }

} // namespace

gpu_block::gpu_block(const stream_options& options, size_t num_queues) {
    if (num_queues == 0)
        throw std::invalid_argument("a GPU block needs a queue");
    if (!input_signature() || !output_signature())
        throw std::logic_error("a GPU block's constructor must construct gr::block itself");
    d_calls = std::make_unique<stream::gpu_calls>(*this, options, num_queues);
    set_input_signature(stream::cuda_buffer::typed(input_signature()));
    set_output_signature(stream::cuda_buffer::typed(output_signature()));
}

gpu_block::~gpu_block() = default;

std::string gpu_block::device() const { return where().name(); }

/// Returns the device on which the block runs.
gpu::device& gpu_block::where() const { return *d_calls->device(); }
gpu::queue& gpu_block::queue() const { return d_calls->queue(); }
size_t gpu_block::queue_index() const { return d_calls->queue_index(); }

void gpu_block::consume(int port, int num_items) { d_calls->consume(port, num_items); }
void gpu_block::consume_each(int num_items) { d_calls->consume_each(num_items); }
void gpu_block::produce(int port, int num_items) { d_calls->produce(port, num_items); }

/// Makes a queue of the block's own wait for the call's input and output space.
void gpu_block::wait_for_work(gpu::queue& own_queue) const { own_queue.wait(queue().record()); }
/// Makes the work on a queue of the block's own count as this call's.
void gpu_block::mark_work_done(gpu::queue& own_queue) const { queue().wait(own_queue.record()); }
/// Waits for everything on queue(). Returns false if the flowgraph is stopping.
bool gpu_block::finish_queue() const { return d_calls->await(queue().record()); }
bool gpu_block::should_stop() const { return d_calls->should_stop(); }

bool gpu_block::check_topology(int /*num_inputs*/, int /*num_outputs*/) {
    d_calls->join_flowgraph([this] {
        d_calls->prepare();
        acquire();
    });
    return true;
}

bool gpu_block::start() {
    return d_calls->start([this] {
        where().activate();
        begin();
    });
}

bool gpu_block::stop() {
    return d_calls->stop([this](bool is_complete) { end(is_complete); });
}

int gpu_block::fixed_rate_ninput_to_noutput(int num_inputs) {
    const uint64_t num_new_items = std::max(0, num_inputs - static_cast<int>(history()) + 1);
    return clamp_to_int(num_new_items / relative_rate_d() * relative_rate_i());
}

int gpu_block::fixed_rate_noutput_to_ninput(int num_outputs) {
    const auto groups = util::ceil_div<uint64_t>(num_outputs, relative_rate_i());
    return clamp_to_int(groups * relative_rate_d() + history() - 1);
}

/// Says how many items each input needs for that many output items.
void gpu_block::need(int num_items, gr_vector_int& num_required) {
    const auto num_new_items = static_cast<uint64_t>(std::ceil(num_items / relative_rate()));
    std::ranges::fill(num_required, fixed_rate() ? fixed_rate_noutput_to_ninput(num_items)
                                                 : clamp_to_int(num_new_items + history() - 1));
}

void gpu_block::end_if_it_throws(const std::function<void()>& step) {
    if (!d_calls->run_guarded(step))
        stream::end_calling_block(*this, true);
}

void gpu_block::forecast(int num_items, gr_vector_int& num_required) {
    end_if_it_throws([&] {
        need(num_items, num_required);
        // The scheduler retries with fewer items, so only the smallest call has to fit in the ring
        // buffers.
        if (num_items <= output_multiple())
            stream::cuda_buffer::check_forecast(*this, num_required);
    });
}

void gpu_block::dispatch_msg(pmt::pmt_t port, pmt::pmt_t message) {
    end_if_it_throws([&] { gr::block::dispatch_msg(port, message); });
}

int gpu_block::general_work(int num_items, gr_vector_int& num_available,
                            gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) {
    return d_calls->work([&] {
        // More input may have come during a wait, so the block returns 0 to get a new offer from
        // the scheduler. A source goes on, because the scheduler would put it to sleep.
        if (!d_calls->can_open_call() && (!d_calls->await_oldest_call() || !inputs.empty()))
            return 0;
        gpu::queue& call_queue = queue();
        num_items =
            d_calls->limit_to_next_batch(d_calls->limit_call_size(num_items), num_available);
        if (d_calls->is_observed())
            num_items = d_calls->limit_for_observer(num_items, num_available);
        d_calls->open_call(call_queue, num_items, num_available);
        const auto call_work = [&] { return work(num_items, num_available, inputs, outputs); };
        const int result = d_calls->return_value(
            d_calls->is_observed() ? d_calls->run_observed(inputs, outputs, call_work)
                                   : call_work());
        d_calls->close_call(call_queue);
        d_calls->commit_counts();
        return result;
    });
}

gpu_sync_block::gpu_sync_block(const stream_options& options, size_t num_queues)
    : gpu_block(options, num_queues) {
    set_fixed_rate(true);
}

int gpu_sync_block::work(int num_items, gr_vector_int& /*num_available*/,
                         gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) {
    return stream::consume_matching_input(*this, work(num_items, inputs, outputs));
}

gpu_decim_block::gpu_decim_block(const stream_options& options, int decimation, size_t num_queues)
    : gpu_sync_block(options, num_queues) {
    stream::set_rates(*this, 1, decimation);
}

gpu_interp_block::gpu_interp_block(const stream_options& options, int interpolation,
                                   size_t num_queues)
    : gpu_sync_block(options, num_queues) {
    stream::set_rates(*this, interpolation, 1);
}

} // namespace gr::qec
