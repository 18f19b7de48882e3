#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "util/cpu_cores.h"

namespace gr::qec {
namespace {

class ring_transport_impl final : public ring_transport, public lane_block, public transport_role {
public:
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

    std::unique_ptr<ring::connection> open_connection() override {
        const std::lock_guard lock(d_run_mutex);
        start_runner();
        return d_transport->open_connection();
    }

    void join() override {
        const std::lock_guard lock(d_run_mutex);
        ++d_num_clients;
    }

    void leave() override {
        const std::lock_guard lock(d_run_mutex);
        if (--d_num_clients == 0)
            stop_runner();
    }

private:
    void open_provider() {
        d_transport = d_open();
        const std::lock_guard lock(d_status_mutex);
        d_endpoint = d_transport->endpoint();
    }

    void set_runner(std::unique_ptr<ring::lane> runner) {
        const std::lock_guard lock(d_status_mutex);
        std::swap(d_runner, runner);
    }

    void acquire() override {
        lane_block::acquire();
        set_runner(nullptr);
        d_start_error = nullptr;
        if (!d_transport)
            open_provider();
    }

    void begin() override {
        const std::lock_guard lock(d_run_mutex);
        start_runner();
    }

    void end(bool /*is_complete*/) override {
        const std::lock_guard lock(d_run_mutex);
        if (d_num_clients == 0)
            stop_runner();
    }

    /// Blocks start in parallel, so this is for whichever needs the lane first.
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

    void build_runner() {
        std::vector<std::shared_ptr<dispatcher_role>> dispatchers;
        std::vector<ring::dispatcher_plan> plans;
        std::vector<std::shared_ptr<tap_role>> taps;
        ring::lane::options options{.core = d_cpu_core, .on_error = fatal_error_handler()};
        if (d_outlives_faults)
            options.on_fault = keeping_errors();
        for (const basic_block_sptr& downstream : downstream_blocks(*this, ring_port)) {
            if (const auto dispatcher = std::dynamic_pointer_cast<dispatcher_role>(downstream)) {
                plans.push_back(dispatchers.emplace_back(dispatcher)->plan());
            } else if (const auto tap = std::dynamic_pointer_cast<tap_role>(downstream)) {
                const ring::tap_sizes so_far = options.taps.value_or(ring::tap_sizes{});
                const ring::tap_sizes requested = taps.emplace_back(tap)->sizes();
                options.taps = {std::max(so_far.arg_bytes, requested.arg_bytes),
                                std::max(so_far.result_bytes, requested.result_bytes)};
            } else {
                throw_wrong_block(*this, *downstream, "a dispatcher or a tap");
            }
        }
        auto runner = std::make_unique<ring::lane>(d_transport, plans, options);
        std::vector<std::shared_ptr<const ring::journal>> trace_buffers;
        for (size_t index = 0; index < dispatchers.size(); ++index)
            dispatchers[index]->set_trace_buffer(
                trace_buffers.emplace_back(runner->journal_of(index)));
        d_has_ended = std::make_shared<std::atomic<bool>>(false);
        for (const auto& tap : taps)
            tap->follow(trace_buffers, d_has_ended);
        set_runner(std::move(runner));
        if (endpoint() != "transport=local")
            stream::log(alias(), spdlog::level::info, "serving at " + endpoint());
    }

    gpu::error_handler fatal_error_handler() {
        return [this, state = graph().shared_from_this()](const std::exception_ptr& error) {
            if (const basic_block_sptr self = weak_from_this().lock())
                state->fail(cast_to_block_sptr(self), error);
        };
    }

    void stop_runner() {
        d_transport.reset();
        if (!d_runner->stop())
            stream::log(alias(), spdlog::level::warn,
                        "the provider is still waiting in its connect, and ends when that returns");
        *d_has_ended = true;
    }

    const transport_factory d_open;
    const std::optional<unsigned> d_cpu_core;
    const bool d_outlives_faults;

    std::mutex d_run_mutex;
    std::shared_ptr<ring::transport> d_transport;
    std::exception_ptr d_start_error;
    std::shared_ptr<std::atomic<bool>> d_has_ended;
    int d_num_clients = 0;

    mutable std::mutex d_status_mutex;
    std::string d_endpoint;
    std::unique_ptr<ring::lane> d_runner;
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
