#include "blocks/ports.h"
#include "blocks/ring_wiring.h"
#include "util/cpu_cores.h"

namespace gr::qec {
namespace {

class ring_transport_impl final : public ring_transport, public lane_block, public transport_role {
public:
    using opener = std::function<std::unique_ptr<ring::transport>()>;

    ring_transport_impl(opener open, const ring_transport_options& options)
        : gr::block("ring_transport", no_ports(), no_ports()), d_open(std::move(open)),
          d_core(util::checked_core(options.core)), d_outlives_faults(options.outlives_faults) {
        message_port_register_in(pmt::mp(ring_port));
        message_port_register_out(pmt::mp(ring_port));
        open_wire();
        for (const std::string& each : d_wire->ignored_arguments())
            stream::log(alias(), spdlog::level::warn, "the provider ignores the argument " + each);
    }

    std::string endpoint() const override {
        const std::lock_guard lock(d_shown_mutex);
        return d_endpoint;
    }

    ring::counters counters() const override {
        const std::lock_guard lock(d_shown_mutex);
        return d_lane ? d_lane->total() : ring::counters{};
    }

    std::unique_ptr<ring::connection> open_connection() override {
        const std::lock_guard lock(d_run_mutex);
        start_lane();
        return d_wire->open_connection();
    }

    void join() override {
        const std::lock_guard lock(d_run_mutex);
        ++d_num_clients;
    }

    void leave() override {
        const std::lock_guard lock(d_run_mutex);
        if (--d_num_clients == 0)
            stop_lane();
    }

private:
    void open_wire() {
        d_wire = d_open();
        const std::lock_guard lock(d_shown_mutex);
        d_endpoint = d_wire->endpoint();
    }

    void show(std::unique_ptr<ring::lane> lane) {
        const std::lock_guard lock(d_shown_mutex);
        std::swap(d_lane, lane);
    }

    void acquire() override {
        lane_block::acquire();
        show(nullptr);
        d_start_error = nullptr;
        if (!d_wire)
            open_wire();
    }

    void begin() override {
        const std::lock_guard lock(d_run_mutex);
        start_lane();
    }

    void end(bool /*is_complete*/) override {
        const std::lock_guard lock(d_run_mutex);
        if (d_num_clients == 0)
            stop_lane();
    }

    /// Blocks start in parallel, so this is for whichever needs the lane first.
    void start_lane() {
        if (d_start_error)
            std::rethrow_exception(d_start_error);
        try {
            if (!d_lane)
                build_lane();
        } catch (...) {
            d_start_error = std::current_exception();
            d_wire.reset();
            throw;
        }
    }

    void build_lane() {
        std::vector<std::shared_ptr<dispatcher_role>> dispatchers;
        std::vector<ring::dispatcher_plan> plans;
        std::vector<std::shared_ptr<tap_role>> taps;
        ring::lane::options how{.core = d_core, .on_error = failing()};
        if (d_outlives_faults)
            how.on_fault = keeping_errors();
        for (const basic_block_sptr& each : blocks_after(*this, ring_port)) {
            if (const auto dispatcher = std::dynamic_pointer_cast<dispatcher_role>(each)) {
                plans.push_back(dispatchers.emplace_back(dispatcher)->plan());
            } else if (const auto tap = std::dynamic_pointer_cast<tap_role>(each)) {
                const ring::tap_sizes kept = how.taps.value_or(ring::tap_sizes{});
                const ring::tap_sizes wanted = taps.emplace_back(tap)->sizes();
                how.taps = {std::max(kept.arg_bytes, wanted.arg_bytes),
                            std::max(kept.result_bytes, wanted.result_bytes)};
            } else {
                refuse_edge(*this, *each, "a dispatcher or a tap");
            }
        }
        auto lane = std::make_unique<ring::lane>(d_wire, plans, how);
        std::vector<std::shared_ptr<const ring::journal>> records;
        for (size_t index = 0; index < dispatchers.size(); ++index)
            dispatchers[index]->count_in(records.emplace_back(lane->journal_of(index)));
        d_has_ended = std::make_shared<std::atomic<bool>>(false);
        for (const auto& tap : taps)
            tap->follow(records, d_has_ended);
        show(std::move(lane));
        if (endpoint() != "transport=local")
            stream::log(alias(), spdlog::level::info, "serving at " + endpoint());
    }

    gpu::error_handler failing() {
        return [this, state = graph().shared_from_this()](const std::exception_ptr& error) {
            if (const basic_block_sptr self = weak_from_this().lock())
                state->fail(cast_to_block_sptr(self), error);
        };
    }

    void stop_lane() {
        d_wire.reset();
        if (!d_lane->stop())
            stream::log(alias(), spdlog::level::warn,
                        "the provider is still waiting in its connect, and ends when that returns");
        *d_has_ended = true;
    }

    const opener d_open;
    const std::optional<unsigned> d_core;
    const bool d_outlives_faults;

    std::mutex d_run_mutex;
    std::shared_ptr<ring::transport> d_wire;
    std::exception_ptr d_start_error;
    std::shared_ptr<std::atomic<bool>> d_has_ended;
    int d_num_clients = 0;

    mutable std::mutex d_shown_mutex;
    std::string d_endpoint;
    std::unique_ptr<ring::lane> d_lane;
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
