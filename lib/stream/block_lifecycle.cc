// This file implements block_lifecycle, which runs a qec block's check_topology(), start(),
// general_work() and stop(). GNU Radio hangs when a block's thread throws, so the steps on that
// thread catch their exceptions and record them in the flowgraph's shared state, which ends the
// other blocks.

#include "stream/block_lifecycle.h"

#include "gpu/setup_scope.h"
#include "gpu/trace_range.h"
#include "stream/cuda_buffer.h"
#include "stream/resume.h"
#include "stream/stock_errors.h"

#include <boost/thread/thread.hpp>

#include <cxxabi.h>
#include <pthread.h>

#include <climits>

namespace gr::qec::stream {
namespace {

/// The life cycle of every qec block in the process. It lets a buffer, which sees only a gr::block,
/// find that block's device.
struct registry {
    std::mutex mutex;
    std::map<const gr::block*, block_lifecycle*> lifecycles;
    /// The blocks that existed when this process was forked. They are never destroyed, because that
    /// would wait for threads, or call a GPU driver, that only the parent has.
    std::vector<std::shared_ptr<const gr::basic_block>> inherited;

    /// Returns the only registry. It is never destroyed, because blocks may outlive static
    /// destructors.
    static registry& all() {
        static auto* const instance = [] {
            pthread_atfork([] { all().mutex.lock(); }, [] { all().mutex.unlock(); },
                           [] { all().keep_inherited(); });
            return new registry();
        }();
        return *instance;
    }

    /// Runs in a forked child, with the mutex held since before the fork.
    void keep_inherited() {
        for (const auto& [block, lifecycle] : lifecycles)
            inherited.push_back(block->weak_from_this().lock());
        mutex.unlock();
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

/// Returns the latest run of every qec block that exists, each once.
std::set<std::shared_ptr<flowgraph_state>> block_lifecycle::latest_runs() {
    const std::lock_guard lock(registry::all().mutex);
    std::set<std::shared_ptr<flowgraph_state>> runs;
    for (const auto& [block, lifecycle] : registry::all().lifecycles)
        if (lifecycle->d_last_run)
            runs.insert(lifecycle->d_last_run);
    return runs;
}

/// Reserves the block for the calling thread's flowgraph, and returns its last run, or null.
std::shared_ptr<flowgraph_state> block_lifecycle::ended_last_run() {
    // Another thread may be starting a flowgraph with this block. GNU Radio does not say if it
    // refuses that start, so the wait for it is limited.
    constexpr std::chrono::milliseconds max_start_time(500);
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
        std::unique_lock lock(registry::all().mutex);
        const std::thread::id self = std::this_thread::get_id();
        const auto now = std::chrono::steady_clock::now();
        if (d_starting_thread != self && now < d_reserved_until)
            continue;
        std::shared_ptr<flowgraph_state> run = d_last_run;
        if (run && run->is_inherited())
            throw std::runtime_error(d_owner.alias() +
                                     " has run before a fork, so it cannot be used after it: make "
                                     "a new block, or start processes with 'spawn'");
        if (!run || !run->is_running()) {
            d_starting_thread = self;
            d_reserved_until = now + max_start_time;
            return run;
        }
        lock.unlock();
        run->check_has_ended(d_owner);
    }
}

/// Joins the flowgraph that is being checked, then runs `acquire`.
void block_lifecycle::join_flowgraph(const step& acquire) {
    const gpu::setup_scope setup;
    const std::shared_ptr<flowgraph_state> checked = flowgraph_state::for_topology_check();
    try {
        if (const std::shared_ptr<flowgraph_state> last_run = ended_last_run())
            save_streams(*last_run, *checked);
        d_flowgraph = checked;
        d_start = {};
        acquire();
    } catch (...) {
        // The flowgraph will not start, so the next one that this thread checks needs a new state.
        checked->close();
        throw;
    }
    d_has_joined = true;
}

/// Sets up the streams of all connected blocks, and allocates the ring buffers of this one's edges.
void block_lifecycle::begin_streams() {
    const gpu::setup_scope setup;
    std::exception_ptr error;
    try {
        d_flowgraph->add_blocks(cast_to_block_sptr(d_owner.to_basic_block()),
                                [this](const std::set<block_sptr>& blocks) {
                                    watch_stock_blocks(blocks, *d_flowgraph);
                                    resume_streams(blocks, *d_flowgraph);
                                });
    } catch (const std::exception&) {
        // The neighbours use the block's buffers until they notice the failure, so those are still
        // set up.
        error = std::current_exception();
    }
    cuda_buffer::begin_run(d_owner, d_flowgraph);
    if (error)
        std::rethrow_exception(error);
}

/// Runs `action` and returns true. If that throws, it fails the flowgraph and returns false.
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
    d_flowgraph->count_thread();
    // The run before is released outside the lock, since it may hold buffers.
    std::shared_ptr<flowgraph_state> run = d_flowgraph;
    {
        const std::lock_guard lock(registry::all().mutex);
        std::swap(d_last_run, run);
        d_reserved_until = {};
    }
    d_alias = d_owner.alias();
    d_has_begun = false;
    d_has_begun = run_guarded([&] {
        if (!std::exchange(d_has_joined, false))
            throw std::logic_error("its check_topology() must call that of its gpu_ports");
        begin_streams();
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
