#pragma once

#include "ring/dispatch/dispatcher.h"

namespace gr::qec::ring {

/// A transport and its dispatchers, from their start to their stop. It owns the order of both.
class lane {
public:
    struct options {
        /// The transport's own thread, if it needs one, spins there.
        std::optional<unsigned> core;
        std::optional<tap_sizes> taps;
        /// The lane goes on after an error, as far as it can.
        gpu::error_handler on_error;
        /// If there is one, and a device dispatcher, it is told of the dispatchers' first error
        /// instead. They are then stopped, and every call gets `internal_error`.
        gpu::error_handler on_fault;
    };

    /// Throws what would keep it from serving, unless that shows only after a connect that may
    /// block.
    lane(std::shared_ptr<transport> opened, const std::vector<dispatcher_plan>& plans,
         options run_options);
    lane(const lane&) = delete;
    lane& operator=(const lane&) = delete;
    ~lane();

    /// Answers what has come in, for a moment, then ends all and lets go of the transport. Returns
    /// false if a thread had to be left in the provider's connect.
    bool stop();

    // These also work after the stop.
    std::shared_ptr<const journal> journal_of(size_t plan) const { return d_traces.at(plan); }
    counters total() const;

private:
    struct connect_state;

    void serve();
    void connect_in_background();
    bool cancel_connect();
    void drain();
    void report_fault(const std::exception_ptr& error);
    void start_fallback_thread(const detail::loop_view& ring);
    void stop_dispatchers();

    const options d_options;
    gpu::error_handler d_on_dispatcher_error;
    std::atomic<bool> d_has_fault{false};
    std::atomic<uint64_t> d_num_refused{0};
    mutable std::mutex d_transport_mutex;
    std::shared_ptr<transport> d_transport;
    counters d_losses;
    std::vector<std::shared_ptr<const journal>> d_traces;
    gpu::shared_region d_progress{sizeof(detail::shared_progress)};
    /// The lead first.
    std::vector<std::unique_ptr<dispatcher>> d_dispatchers;
    std::string d_host_dispatcher;
    std::shared_ptr<connect_state> d_connect_state;
    std::thread d_connector;
    bool d_outlives_faults = false;
    std::jthread d_fallback_thread;
    bool d_is_serving = false;
};

} // namespace gr::qec::ring
