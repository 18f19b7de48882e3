#include "ring/lane.h"

#include "ring/dispatch/fallback_responder.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace gr::qec::ring {
namespace {

using namespace std::chrono_literals;

// Together well within the second that a stop may take.
constexpr auto drain_time = 250ms;
constexpr auto connect_patience = 250ms;

} // namespace

struct lane::handshake {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_cancelled = false;
    bool has_returned = false;
};

lane::lane(std::shared_ptr<transport> wire, const std::vector<dispatcher_plan>& plans, options how)
    : d_options(std::move(how)), d_wire(std::move(wire)) {
    if (plans.empty() || plans.size() > detail::most_dispatchers)
        throw std::invalid_argument(fmt::format("a ring needs 1 to {} dispatchers, not {}",
                                                detail::most_dispatchers, plans.size()));
    const detail::geometry shape = d_wire->shape();
    while (d_journals.size() < plans.size())
        d_journals.push_back(std::make_shared<journal>(shape.first_count, d_options.taps));

    // The lead's chores are cheapest on the host.
    std::vector<size_t> order(plans.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](size_t plan) { return plans[plan].is_host; });
    if (plans[order.front()].is_host)
        d_host_dispatcher = plans[order.front()].name;
    d_outlives_faults = d_options.on_fault && !plans[order.back()].is_host;
    d_on_dispatcher_error = d_options.on_error;
    if (d_outlives_faults)
        d_on_dispatcher_error = [this](const std::exception_ptr& error) { note_fault(error); };
    std::vector<detail::named_route> routes;
    std::set<std::string> fallbacks;
    for (const size_t plan : order) {
        dispatcher_plan kept = plans[plan];
        std::erase_if(kept.functions, [&](const function_plan& each) {
            return each.is_fallback && !fallbacks.insert(each.name).second;
        });
        const auto index = static_cast<uint32_t>(d_dispatchers.size());
        const dispatcher& made = *d_dispatchers.emplace_back(
            dispatcher::make({kept, shape, index, d_journals[plan], d_on_dispatcher_error}));
        routes.insert(routes.end(), made.routes().begin(), made.routes().end());
    }
    for (const auto& each : d_dispatchers)
        each->learn(routes);

    if (d_wire->may_block_in_connect())
        connect_apart();
    else
        serve();
}

lane::~lane() { stop(); }

void lane::connect_apart() {
    d_handshake = std::make_shared<handshake>();
    d_connector = std::thread([this, wire = d_wire, shared = d_handshake] {
        std::unique_lock lock(shared->mutex, std::defer_lock);
        try {
            wire->connect();
            lock.lock();
            if (!shared->is_cancelled)
                serve();
        } catch (const std::exception&) {
            if (!lock)
                lock.lock();
            if (!shared->is_cancelled)
                d_options.on_error(std::current_exception());
        }
        shared->has_returned = true;
        shared->changed.notify_all();
    });
}

void lane::serve() {
    if (!d_host_dispatcher.empty() && !d_wire->has_host_view())
        throw std::invalid_argument(
            fmt::format("{} cannot serve a ring that has no host view: use a device dispatcher",
                        d_host_dispatcher));
    const auto count = static_cast<uint32_t>(d_dispatchers.size());
    if (count == 1) {
        dispatcher& sole = *d_dispatchers.front();
        if (const auto channels = d_wire->channels(sole.reader())) {
            sole.start({.channels = *channels}, nullptr);
            if (d_outlives_faults)
                stand_by({.channels = *d_wire->channels(gpu::host_device())});
            d_is_serving = true;
            return;
        }
    }
    // A hop to another thread would cost more than the pumping does.
    pump* turned = count == 1 && !d_host_dispatcher.empty() ? d_wire->own_pump() : nullptr;
    for (uint32_t index = 0; index < count; ++index) {
        dispatcher& each = *d_dispatchers[index];
        auto* shown = reinterpret_cast<detail::progress*>(d_progress.seen_by(each.reader()));
        each.start({.slots = d_wire->slots(each.reader()), .peers = {index, count, shown}}, turned);
    }
    if (turned == nullptr)
        d_wire->launch(d_options.core);
    if (d_outlives_faults && d_wire->has_host_view())
        stand_by({.slots = d_wire->slots(gpu::host_device())});
    d_is_serving = true;
}

void lane::note_fault(const std::exception_ptr& error) {
    if (!d_has_fault.exchange(true))
        d_options.on_fault(error);
}

void lane::stand_by(const detail::loop_view& ring) {
    d_stand_in = std::jthread([this, ring](const std::stop_token& stop) {
        for (; !d_has_fault; std::this_thread::sleep_for(10ms))
            if (stop.stop_requested())
                return;
        stop_dispatchers();
        stand_in deputy(ring);
        for (detail::backoff pace; !stop.stop_requested();) {
            const size_t count = deputy.sweep();
            d_num_refused += count;
            pace.after_poll(count > 0);
        }
    });
}

void lane::stop_dispatchers() {
    for (const auto& each : d_dispatchers)
        each->announce_stop();
    for (const auto& each : d_dispatchers) {
        try {
            each->stop();
        } catch (const std::exception&) {
            d_on_dispatcher_error(std::current_exception());
        }
    }
}

bool lane::cancel_connect() {
    if (!d_connector.joinable())
        return true;
    std::unique_lock lock(d_handshake->mutex);
    const auto has_returned = [&] { return d_handshake->has_returned; };
    d_handshake->is_cancelled = true;
    if (!has_returned())
        d_wire->disconnect();
    const bool has_ended = d_handshake->changed.wait_for(lock, connect_patience, has_returned);
    lock.unlock();
    has_ended ? d_connector.join() : d_connector.detach();
    return has_ended;
}

void lane::drain() {
    d_wire->close_intake();
    const auto deadline = std::chrono::steady_clock::now() + drain_time;
    while (!d_wire->is_drained() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(200us);
}

bool lane::stop() {
    if (!d_wire)
        return true;
    const bool has_ended = cancel_connect();
    if (d_is_serving)
        drain();
    d_stand_in = {};
    stop_dispatchers();
    d_dispatchers.clear();
    d_progress = {nullptr, 0};
    d_wire->disconnect();
    const std::lock_guard lock(d_wire_mutex);
    d_wire->add_losses_to(d_losses);
    d_wire.reset();
    return has_ended;
}

counters lane::total() const {
    const std::lock_guard lock(d_wire_mutex);
    counters sum = d_losses;
    if (d_wire)
        d_wire->add_losses_to(sum);
    for (const auto& each : d_journals)
        each->add_to(sum);
    const uint64_t num_refused = d_num_refused;
    sum.calls += num_refused;
    sum.failed_calls += num_refused;
    sum.skipped = 0;
    return sum;
}

} // namespace gr::qec::ring
