// This file declares the object that carries every qec block through the steps of a run.

#pragma once

#include "stream/edge.h"
#include "stream/flowgraph_state.h"

#include <gnuradio/block.h>

#include <functional>
#include <thread>

namespace gr::qec::stream {

/// How a block begins a run. Both fields are false after the flowgraph's start().
struct start_conditions {
    /// Whether unlock() has continued the block's streams, so that it must keep its state.
    bool has_resumed = false;
    /// Whether unlock() has connected the block, or one upstream, to a stream that was under way.
    bool joins_midstream = false;
};

/// Runs a qec block's check_topology(), start(), general_work() and stop(), and records the block's
/// device. Each qec block owns one.
///
/// GNU Radio hangs when a block's start() or work() throws. Any step that runs through this class
/// may throw, and the error then ends the flowgraph and is kept for qec::wait().
class QEC_API block_lifecycle {
public:
    using step = std::function<void()>;

    /// `device` is where the block reads and writes its items, or null for a CPU block.
    /// `ring_bytes` is the size that it requests for the ring buffers on its edges, where 0 leaves
    /// the choice to the other blocks.
    explicit block_lifecycle(gr::block& owner, gpu::device* device = nullptr,
                             size_t ring_bytes = 0);
    block_lifecycle(const block_lifecycle&) = delete;
    block_lifecycle& operator=(const block_lifecycle&) = delete;
    virtual ~block_lifecycle();

    /// Returns the life cycle that `block` owns, or null for a stock GNU Radio block.
    static block_lifecycle* of(const gr::block& block);

    /// Returns the latest run of every qec block that exists, each once.
    static std::set<std::shared_ptr<flowgraph_state>> latest_runs();

    gpu::device* device() const { return d_device; }
    size_t ring_bytes() const { return d_ring_bytes; }
    /// The items that the block has in flight when it is busy, if it has said so. A ring buffer on
    /// a GPU for which no size is requested tries to hold that many.
    size_t items_in_flight() const { return d_items_in_flight; }
    void set_items_in_flight(size_t count) { d_items_in_flight = count; }
    /// Returns the state that the qec blocks of the current run share.
    flowgraph_state& flowgraph() const { return *d_flowgraph; }

    /// Joins the flowgraph that is being checked, then runs `acquire`. Call it from
    /// check_topology(), where an exception reaches the caller of the flowgraph's start(). Throws
    /// std::runtime_error if the block is in a running flowgraph, or has run before a fork.
    void join_flowgraph(const step& acquire);
    /// Allocates the ring buffers of the block's edges, then runs `begin`. If either throws, it
    /// fails the flowgraph and returns false.
    bool start(const step& begin);
    /// Waits for the block's enqueued work, then runs `end`, which is told whether the block
    /// reached the end of its streams. It returns false if either throws, and does nothing unless
    /// start() succeeded.
    bool stop(const std::function<void(bool is_complete)>& end);
    /// Returns how the block begins this run. It is known from the step given to start() on.
    const start_conditions& how_started() const { return d_start; }
    void set_start(const start_conditions& conditions) { d_start = conditions; }
    /// Returns whether the latest start() succeeded.
    bool has_begun() const { return d_has_begun; }

    /// Runs the body of general_work() and returns its result, or WORK_DONE if it throws. Once the
    /// flowgraph is ending, it skips `call` and returns WORK_DONE after a failure, or 0 after a
    /// stop.
    int work(const std::function<int()>& call);

    /// Runs `action` and returns true. If that throws, it fails the flowgraph and returns false.
    /// The exceptions that interrupt or cancel a thread pass through.
    bool run_guarded(const step& action);

    /// Returns whether the block's thread has been interrupted or its flowgraph is ending. A long
    /// wait should poll it.
    bool should_stop() const;

    /// Runs on the block's thread while it spins between calls, to do in advance whatever would
    /// delay the next call.
    virtual void on_idle() {}

protected:
    gr::block& d_owner;

private:
    /// Waits for the work that the block has enqueued. A CPU block has none.
    virtual void drain(bool /*is_complete*/) {}

    /// Reserves the block for the calling thread's flowgraph, and returns its last run, or null.
    /// Throws std::runtime_error unless that has ended, and was in this process.
    std::shared_ptr<flowgraph_state> ended_last_run();
    /// Sets up the streams of all connected blocks, and allocates the ring buffers of this one's
    /// edges.
    void begin_streams();

    gpu::device* const d_device;
    const size_t d_ring_bytes;
    size_t d_items_in_flight = 0;
    std::shared_ptr<flowgraph_state> d_flowgraph = std::make_shared<flowgraph_state>();
    /// The latest run in which the block's thread has started, or null. The mutex of the registry
    /// of life cycles guards this field and the next two.
    std::shared_ptr<flowgraph_state> d_last_run;
    /// The thread that last called join_flowgraph().
    std::thread::id d_starting_thread;
    /// Other threads wait until this time, or until the block has started, before they check it.
    std::chrono::steady_clock::time_point d_reserved_until;
    start_conditions d_start;
    /// The block's alias when the run started. It names the block's calls in a profiler's trace.
    std::string d_alias;
    /// This is true from join_flowgraph() to start(), which uses it to detect a missing call.
    bool d_has_joined = false;
    bool d_has_begun = false;
};

/// Returns whether unlock() has continued the streams of a qec block. Its begin() must then keep
/// the state of the last run.
inline bool has_resumed(const gr::block& block) {
    return block_lifecycle::of(block)->how_started().has_resumed;
}

} // namespace gr::qec::stream
