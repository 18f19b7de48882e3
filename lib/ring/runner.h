// The top of the ring layer: one object that runs a transport together with its dispatchers.

#pragma once

#include "ring/dispatch/dispatcher.h"

namespace gr::qec::ring {

/// Runs one ring, from its start to its stop. GNU Radio starts and stops blocks in parallel, so
/// this class imposes the order: handlers, then dispatchers, then the transport. A stop first
/// drains the transport, then ends the dispatchers, and then disconnects.
class runner {
public:
    /// How the ring runs, and where its errors go.
    struct options {
        /// The CPU core on which the transport's own thread spins, if it needs a thread.
        std::optional<unsigned> core;
        /// How much of each call to log for taps. Without this, calls are only counted.
        std::optional<tap_sizes> taps;
        /// Receives errors, on any thread. The ring goes on serving after one, as far as it can.
        gpu::error_handler on_error;
        /// If this is set and the ring has a device dispatcher, it receives the dispatchers' first
        /// error, and `on_error` receives none of theirs. The dispatchers are then stopped, and
        /// every call gets `internal_error`.
        gpu::error_handler on_fault;
    };

    /// Builds a dispatcher for each plan and starts serving, or throws the reason why it cannot. If
    /// the transport's connect() may block, serving starts on another thread once that returns, and
    /// errors from then on go to `on_error`.
    runner(std::shared_ptr<transport> opened, const std::vector<dispatcher_plan>& plans,
           options run_options);
    runner(const runner&) = delete;
    runner& operator=(const runner&) = delete;
    ~runner();

    /// Waits briefly for the calls that have arrived to be answered, then ends everything and
    /// releases the transport. Returns false if a thread had to be abandoned in the provider's
    /// connect(). A second stop does nothing.
    bool stop();

    /// Returns the trace buffer of the dispatcher built from `plans[plan]`, also after the stop.
    std::shared_ptr<const trace_buffer> trace_buffer_of(size_t plan) const {
        return d_traces.at(plan);
    }
    /// Returns the counters of the whole ring, also after the stop.
    counters total() const;
    /// Returns the sum of the dispatchers' own counters, which has the statuses and the histogram.
    detail::dispatcher_counters detailed_total() const;
    size_t num_dispatchers() const { return d_traces.size(); }
    /// Returns whether a dispatcher has failed, so that every call gets `internal_error`.
    bool has_fault() const { return d_has_fault; }

    /// Has each dispatcher invoke its handlers again, as dispatcher::rebind() describes. Any thread
    /// may call it. Throws std::runtime_error if the ring has stopped or has a fault.
    void rebind();

private:
    struct connect_state;

    /// Starts the dispatchers, and the transport's thread if one is needed.
    void serve();
    /// Connects the transport and then calls serve(), on `d_connector`.
    void connect_in_background();
    /// Ends that thread. Returns false if it did not end in time, and was detached.
    bool cancel_connect();
    /// Stops taking requests, and waits a limited time for those taken to be answered.
    void drain();
    /// Passes the first of the dispatchers' errors to `on_fault`, and ignores later ones.
    void report_fault(const std::exception_ptr& error);
    /// Starts the thread that answers calls after a fault. `ring` has host addresses.
    void start_fallback_thread(const detail::loop_view& ring);
    /// Stops every dispatcher, and passes any error of theirs to `d_on_dispatcher_error`.
    void stop_dispatchers();

    const options d_options;
    /// This is report_fault() if the ring outlives faults, and otherwise `on_error`.
    gpu::error_handler d_on_dispatcher_error;
    std::atomic<bool> d_has_fault{false};
    /// The number of calls that the fallback responder has answered.
    std::atomic<uint64_t> d_num_refused{0};
    std::atomic<bool> d_is_stopping{false};
    /// Keeps rebind() apart from the dispatchers' start and stop.
    std::mutex d_rebind_mutex;
    /// Guards `d_transport` and `d_losses` between stop() and total().
    mutable std::mutex d_transport_mutex;
    /// The transport, which is null after the stop.
    std::shared_ptr<transport> d_transport;
    /// The transport's final counts of lost frames, which stop() saves.
    counters d_losses;
    /// There is one trace buffer for each dispatcher, in the order of the plans.
    std::vector<std::shared_ptr<const trace_buffer>> d_traces;
    /// The memory through which dispatchers that share the ring publish their progress.
    gpu::shared_region d_progress{sizeof(detail::shared_progress)};
    /// Host dispatchers come first. The very first is the lead, which frees the ring's slots.
    std::vector<std::unique_ptr<dispatcher>> d_dispatchers;
    /// The name of the first host dispatcher. It is empty if there is none.
    std::string d_host_dispatcher;
    std::shared_ptr<connect_state> d_connect_state;
    std::thread d_connector;
    /// Whether the fallback responder takes over when a dispatcher fails.
    bool d_outlives_faults = false;
    std::jthread d_fallback_thread;
    bool d_is_serving = false;
};

} // namespace gr::qec::ring
