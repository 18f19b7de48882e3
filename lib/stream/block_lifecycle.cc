// This file implements block_lifecycle, which runs a qec block's check_topology(), start(),
// general_work() and stop(). GNU Radio hangs when a block's thread throws, so the steps on that
// thread catch their exceptions and record them in the flowgraph's shared state, which ends the
// other blocks.

#include "stream/block_lifecycle.h"

#include "gpu/trace_range.h"
#include "stream/cuda_buffer.h"

#include <boost/thread/thread.hpp>

#include <cxxabi.h>

#include <climits>

namespace gr::qec::stream {
namespace {

/// The life cycle of every qec block in the process. It lets a buffer, which sees only a gr::block,
/// find that block's device.
struct registry {
    std::mutex mutex;
    std::map<const gr::block*, block_lifecycle*> lifecycles;

    /// Returns the only registry. It is never destroyed, because blocks may outlive static
    /// destructors.
    static registry& all() {
        static auto* const instance = new registry();
        return *instance;
    }
};

} // namespace

block_lifecycle::block_lifecycle(gr::block& owner, gpu::device* device, size_t ring_bytes)
    : d_owner(owner), d_device(device), d_ring_bytes(ring_bytes) {
    // The ring buffers limit the size of a call. If this were left unset, GNU Radio would limit it
    // to 64 KiB.
    owner.set_max_noutput_items(INT_MAX / 2);
    const std::lock_guard lock(registry::all().mutex);
    registry::all().lifecycles[&owner] = this;
}

block_lifecycle::~block_lifecycle() {
    const std::lock_guard lock(registry::all().mutex);
    registry::all().lifecycles.erase(&d_owner);
}

block_lifecycle* block_lifecycle::of(const gr::block& block) {
    const std::lock_guard lock(registry::all().mutex);
    const auto found = registry::all().lifecycles.find(&block);
    return found == registry::all().lifecycles.end() ? nullptr : found->second;
}

void block_lifecycle::join_flowgraph(const step& acquire) {
    d_flowgraph = flowgraph_state::for_topology_check();
    try {
        acquire();
    } catch (...) {
        // The flowgraph will not start, so the next one that this thread checks needs a new state.
        d_flowgraph->close();
        throw;
    }
    d_has_joined = true;
}

bool block_lifecycle::run_guarded(const step& action) {
    const auto self = [this] { return cast_to_block_sptr(d_owner.to_basic_block()); };
    try {
        action();
        return true;
    } catch (const boost::thread_interrupted&) {
        throw;
    } catch (const abi::__forced_unwind&) { // Python ends its threads this way when it exits.
        throw;
    } catch (const std::invalid_argument&) {
        // When a source meets bad input, the good items before it still reach the sinks.
        const bool is_source = d_owner.input_signature()->max_streams() == 0;
        d_flowgraph->fail(self(), std::current_exception(), is_source && d_has_begun);
    } catch (...) {
        d_flowgraph->fail(self(), std::current_exception());
    }
    return false;
}

bool block_lifecycle::start(const step& begin) {
    d_flowgraph->close();
    d_alias = d_owner.alias();
    d_has_begun = false;
    d_has_begun = run_guarded([&] {
        if (!std::exchange(d_has_joined, false))
            throw std::logic_error("its check_topology() must call that of its gpu_ports");
        cuda_buffer::begin_run(d_owner, d_flowgraph);
        begin();
    });
    if (!d_has_begun)
        end_without_work(d_owner);
    return d_has_begun;
}

bool block_lifecycle::stop(const std::function<void(bool)>& end) {
    if (!d_has_begun)
        return true;
    const bool is_complete = has_reached_end(d_owner) && !d_flowgraph->should_end(&d_owner);
    const bool has_drained = run_guarded([&] { drain(is_complete); });
    return run_guarded([&] { end(is_complete && has_drained); }) && has_drained;
}

bool block_lifecycle::should_stop() const {
    return boost::this_thread::interruption_requested() || d_flowgraph->should_end(&d_owner);
}

int block_lifecycle::work(const std::function<int()>& call) {
    // A flowgraph that is abandoned without an error is being stopped. It may be started again, so
    // the block must not report that it is done.
    if (d_flowgraph->should_end(&d_owner))
        return d_flowgraph->has_failed() ? gr::block::WORK_DONE : 0;
    const gpu::trace_range range(d_alias.c_str());
    int result = 0;
    return run_guarded([&] { result = call(); }) ? result : gr::block::WORK_DONE;
}

} // namespace gr::qec::stream
