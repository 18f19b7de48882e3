// Implements the ring_transport block, which owns a ring and everything that serves it. As a run
// starts, the block follows its message edges to the dispatcher and tap blocks, and builds a runner
// from them. The runner (a ring::runner) starts and stops the transport and the dispatchers in the
// right order, which GNU Radio cannot do because it starts and stops blocks in parallel.

#include "blocks/endpoint_clients.h"
#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "util/cpu_cores.h"

namespace gr::qec {
namespace {

/// Starts the runner when this block or one of its client blocks starts, whichever is first. Stops
/// it when the last client block leaves or, if there is none, when this block ends.
class ring_transport_impl final : public ring_transport,
                                  public ring_path_block,
                                  public transport_role,
                                  public ring_owner {
public:
    /// Opens the transport. It is called by the constructor, and again before each later run.
    using transport_factory = std::function<std::unique_ptr<ring::transport>()>;

    ring_transport_impl(transport_factory open, const ring_transport_options& options)
        : gr::block("ring_transport", no_ports(), no_ports()), d_open(std::move(open)),
          d_cpu_core(util::checked_core(options.core)), d_outlives_faults(options.outlives_faults) {
        message_port_register_in(pmt::mp(ring_port));
        message_port_register_out(pmt::mp(ring_port));
        open_provider();
        for (const std::string& argument : d_transport->ignored_arguments())
            stream::log(alias(), spdlog::level::warn,
                        "the provider ignores the argument " + argument);
    }

    std::string endpoint() const override {
        const std::lock_guard lock(d_status_mutex);
        return d_endpoint;
    }

    ring::counters counters() const override {
        const std::lock_guard lock(d_status_mutex);
        return d_runner ? d_runner->total() : ring::counters{};
    }

    void keep_log(const ring::tap_sizes& sizes) override { d_log_sizes = sizes; }

    ring::runner& runner() const override {
        const std::lock_guard lock(d_status_mutex);
        return *d_runner;
    }

    /// Connects a client block to the ring, which is started first if need be.
    std::unique_ptr<ring::connection> open_connection() override {
        const std::lock_guard lock(d_run_mutex);
        start_runner();
        return d_transport->open_connection();
    }

    /// Counts a client block, which keeps the ring served until it calls leave().
    void join() override {
        const std::lock_guard lock(d_run_mutex);
        ++d_num_clients;
    }

    void leave(bool is_complete) override {
        {
            const std::lock_guard lock(d_run_mutex);
            --d_num_clients;
        }
        end(is_complete);
    }

private:
    /// Opens the transport, and stores its endpoint for endpoint() to return.
    void open_provider() {
        d_transport = d_open();
        const std::lock_guard lock(d_status_mutex);
        d_endpoint = d_transport->endpoint();
    }

    /// Replaces the runner that counters() reads. The old one is destroyed after the lock is
    /// released.
    void set_runner(std::unique_ptr<ring::runner> runner) {
        const std::lock_guard lock(d_status_mutex);
        std::swap(d_runner, runner);
    }

    /// Discards the last run's runner and start error, and reopens the transport if it was closed.
    void acquire() override {
        ring_path_block::acquire();
        d_endpoint_clients = flowgraph().get_or_create<endpoint_clients>();
        set_runner(nullptr);
        d_start_error = nullptr;
        if (!d_transport)
            open_provider();
    }

    void begin() override {
        const std::lock_guard lock(d_run_mutex);
        start_runner();
    }

    /// Stops the ring, unless a client block that has joined it remains. On stop() or lock(), that
    /// is put off until the flowgraph's endpoint clients have ended too.
    void end(bool is_complete) override {
        const auto stop_if_unused = [this] {
            const std::lock_guard lock(d_run_mutex);
            if (d_num_clients == 0)
                stop_runner();
        };
        if (is_complete || flowgraph().has_failed())
            stop_if_unused();
        else
            d_endpoint_clients->after_all_have_left(stop_if_unused);
    }

    /// Builds the runner unless it exists. Blocks start in parallel, so whichever needs it first
    /// calls this, with d_run_mutex held. If it fails, the transport is closed, and every later
    /// caller in this run gets the same error.
    void start_runner() {
        if (d_start_error)
            std::rethrow_exception(d_start_error);
        try {
            if (!d_runner)
                build_runner();
        } catch (...) {
            d_start_error = std::current_exception();
            d_transport.reset();
            throw;
        }
    }

    /// Makes the runner from the dispatchers and taps on the output port "ring", and hands those
    /// blocks their trace buffers. Throws std::invalid_argument if any other block is connected
    /// there.
    void build_runner() {
        std::vector<std::shared_ptr<dispatcher_role>> dispatchers;
        std::vector<ring::dispatcher_plan> plans;
        std::vector<std::shared_ptr<tap_role>> taps;
        ring::runner::options options{
            .core = d_cpu_core, .taps = d_log_sizes, .on_error = fatal_error_handler()};
        if (d_outlives_faults)
            options.on_fault = deferred_error_handler();
        for (const basic_block_sptr& downstream : downstream_blocks(*this, ring_port)) {
            if (const auto dispatcher = std::dynamic_pointer_cast<dispatcher_role>(downstream)) {
                plans.push_back(dispatchers.emplace_back(dispatcher)->plan());
            } else if (const auto tap = std::dynamic_pointer_cast<tap_role>(downstream)) {
                // All taps read the same trace buffers, which keep as much as any tap asks for.
                const ring::tap_sizes so_far = options.taps.value_or(ring::tap_sizes{});
                const ring::tap_sizes requested = taps.emplace_back(tap)->sizes();
                options.taps = {std::max(so_far.arg_bytes, requested.arg_bytes),
                                std::max(so_far.result_bytes, requested.result_bytes),
                                so_far.max_log_bytes};
            } else {
                throw_wrong_block(*this, *downstream, "a dispatcher or a tap");
            }
        }
        auto runner = std::make_unique<ring::runner>(d_transport, plans, options);
        std::vector<std::shared_ptr<const ring::trace_buffer>> trace_buffers;
        for (size_t index = 0; index < dispatchers.size(); ++index)
            dispatchers[index]->set_trace_buffer(
                trace_buffers.emplace_back(runner->trace_buffer_of(index)));
        d_has_ended = std::make_shared<std::atomic<bool>>(false);
        for (const auto& tap : taps)
            tap->follow(trace_buffers, d_has_ended);
        set_runner(std::move(runner));
        if (endpoint() != "transport=local")
            stream::log(alias(), spdlog::level::info, "serving at " + endpoint());
    }

    /// Returns a handler that makes the flowgraph fail, with this block as the error's source.
    gpu::error_handler fatal_error_handler() {
        return [this, state = flowgraph().shared_from_this()](const std::exception_ptr& error) {
            if (const basic_block_sptr self = weak_from_this().lock())
                state->fail(cast_to_block_sptr(self), error);
        };
    }

    /// Stops the runner, closes the transport and tells the taps. The runner is kept, so that
    /// counters() still works after the run. The caller holds d_run_mutex.
    void stop_runner() {
        d_transport.reset();
        if (!d_runner->stop())
            stream::log(alias(), spdlog::level::warn,
                        "the provider is still waiting in its connect, and ends when that returns");
        *d_has_ended = true;
    }

    const transport_factory d_open;
    /// The CPU core on which the thread that moves frames spins, if the ring has such a thread.
    const std::optional<unsigned> d_cpu_core;
    /// Whether a dispatcher's failure is kept for qec::wait() instead of ending the flowgraph.
    const bool d_outlives_faults;
    /// What keep_log() was given.
    std::optional<ring::tap_sizes> d_log_sizes;
    /// This run's endpoint clients, any of which may be using this ring.
    std::shared_ptr<endpoint_clients> d_endpoint_clients;

    /// Guards the next four fields during a run, when client blocks call in from their own threads.
    std::mutex d_run_mutex;
    /// The open transport. It is null from the end of a run, or a failed start, until the next run.
    std::shared_ptr<ring::transport> d_transport;
    /// Why the runner could not be built in this run, or null.
    std::exception_ptr d_start_error;
    /// Is shared with the taps, and set once the runner has stopped.
    std::shared_ptr<std::atomic<bool>> d_has_ended;
    /// The number of client blocks that have joined and not yet left.
    int d_num_clients = 0;

    /// Guards the next two fields, which any thread may read through endpoint() and counters().
    mutable std::mutex d_status_mutex;
    std::string d_endpoint;
    /// The runner of the current or the last run. It is null until the run's first start_runner().
    std::unique_ptr<ring::runner> d_runner;
};

} // namespace

ring_transport::sptr make_ring_transport(std::function<std::unique_ptr<ring::transport>()> open,
                                         const ring_transport_options& options) {
    return gnuradio::make_block_sptr<ring_transport_impl>(std::move(open), options);
}

ring_transport::sptr ring_transport::make(const std::string& provider,
                                          const ring_transport_options& options) {
    return make_ring_transport(
        [provider, arguments = options.arguments] {
            return ring::open_transport(provider, arguments);
        },
        options);
}

} // namespace gr::qec
