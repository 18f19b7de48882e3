#include "stream/block.h"

#include <boost/thread/thread.hpp>

#include <climits>

namespace gr::qec::stream {

block::block() {
    set_fixed_rate(true);
    // The rings limit a call. Left unset, GNU Radio would limit it to 64 KiB.
    set_max_noutput_items(INT_MAX / 2);
}

int block::fixed_rate_ninput_to_noutput(int num_inputs) {
    return std::max(0, num_inputs - static_cast<int>(history()) + 1);
}

int block::fixed_rate_noutput_to_ninput(int num_outputs) {
    return num_outputs + static_cast<int>(history()) - 1;
}

bool block::check_topology(int /*num_inputs*/, int /*num_outputs*/) {
    d_graph = graph_state::forming();
    try {
        make_queues();
        acquire();
    } catch (...) {
        d_graph->close();
        throw;
    }
    return true;
}

bool block::succeeds(const std::function<void()>& step) {
    const auto self = [this] { return shared_from_base<gr::block>(); };
    try {
        step();
        return true;
    } catch (const boost::thread_interrupted&) {
        throw;
    } catch (const std::invalid_argument&) {
        // When a source meets bad input, the good items before it still reach the sinks.
        const bool is_source = input_signature()->max_streams() == 0;
        d_graph->fail(self(), std::current_exception(),
                      is_source && d_has_begun ? connected_blocks(*this)
                                               : std::set<const gr::block*>{});
    } catch (...) {
        d_graph->fail(self(), std::current_exception());
    }
    return false;
}

bool block::start() {
    d_graph->close();
    d_has_begun = false;
    d_has_begun = succeeds([this] {
        cuda_buffer::begin_run(*this, d_graph);
        begin();
    });
    if (!d_has_begun)
        end_without_work(*this);
    return d_has_begun;
}

bool block::stop() {
    if (!d_has_begun)
        return true;
    const bool is_complete = ran_to_its_end(*this) && !d_graph->should_end(this);
    return succeeds([&] { drain(is_complete); }) && succeeds([&] { end(is_complete); });
}

bool block::should_stop() const {
    return boost::this_thread::interruption_requested() || d_graph->should_end(this);
}

int block::general_work(int num_items, gr_vector_int& /*num_available*/,
                        gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) {
    // A graph that is abandoned without an error is being stopped, and may be started again.
    if (d_graph->should_end(this))
        return d_graph->has_failed() ? WORK_DONE : 0;
    int count = 0;
    if (!succeeds([&] { count = call(num_items, inputs, outputs); }))
        return WORK_DONE;
    if (count > 0)
        consume_each(count);
    return count;
}

} // namespace gr::qec::stream
