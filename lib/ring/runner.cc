// Starts and stops one ring: a transport and the dispatchers that serve it. It decides how they are
// joined, with as few hops between threads as possible:
//
// - A sole dispatcher polls the clients' channels directly, if the transport has channels.
// - Otherwise, a sole host dispatcher moves the transport's frames on its own thread, if the
//   transport allows it.
// - Otherwise, the transport's thread fills a ring of slots, which the dispatchers share.

#include "ring/runner.h"

#include "ring/dispatch/fallback_responder.h"

#include <fmt/format.h>

#include <numeric>
#include <set>

namespace gr::qec::ring {
namespace {

using namespace std::chrono_literals;

/// A stop waits this long for pending calls, and for a blocked connect. Together they are well
/// within the second that a stop may take.
constexpr auto drain_time = 250ms;
constexpr auto connect_cancel_timeout = 250ms;

} // namespace

/// What the connecting thread shares with the runner. The thread may outlive the runner, so after
/// connect() it touches the runner only under the mutex, and only if it was not cancelled.
struct runner::connect_state {
    std::mutex mutex;
    std::condition_variable changed;
    bool is_cancelled = false;
    bool has_returned = false;
};

runner::runner(std::shared_ptr<transport> opened, const std::vector<dispatcher_plan>& plans,
               options run_options)
    : d_options(std::move(run_options)), d_transport(std::move(opened)) {
    if (plans.empty() || plans.size() > detail::max_dispatchers)
        throw std::invalid_argument(fmt::format("a ring needs 1 to {} dispatchers, not {}",
                                                detail::max_dispatchers, plans.size()));
    const detail::geometry shape = d_transport->shape();
    while (d_traces.size() < plans.size())
        d_traces.push_back(std::make_shared<trace_buffer>(shape.first_count, d_options.taps));

    // Host dispatchers go first, because dispatcher 0 frees slots and rejects bad frames, and that
    // is cheapest on the host.
    std::vector<size_t> order(plans.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_partition(order.begin(), order.end(),
                          [&](size_t plan) { return plans[plan].is_host; });
    if (plans[order.front()].is_host)
        d_host_dispatcher = plans[order.front()].name;
    d_outlives_faults = d_options.on_fault && !plans[order.back()].is_host;
    d_on_dispatcher_error = d_options.on_error;
    if (d_outlives_faults)
        d_on_dispatcher_error = [this](const std::exception_ptr& error) { report_fault(error); };
    std::vector<detail::named_route> routes;
    std::set<std::string> fallbacks;
    for (const size_t plan : order) {
        // The ring keeps only the first catch-all function of each name.
        dispatcher_plan filtered = plans[plan];
        std::erase_if(filtered.functions, [&](const function_plan& function) {
            return function.is_catch_all && !fallbacks.insert(function.name).second;
        });
        const auto index = static_cast<uint32_t>(d_dispatchers.size());
        const dispatcher& added = *d_dispatchers.emplace_back(
            dispatcher::make({filtered, shape, index, d_traces[plan], d_on_dispatcher_error}));
        routes.insert(routes.end(), added.routes().begin(), added.routes().end());
    }
    for (const auto& current : d_dispatchers)
        current->build_table(routes);

    if (d_transport->may_block_in_connect())
        connect_in_background();
    else
        serve();
}

runner::~runner() { stop(); }

/// Connects the transport and then calls serve(), on `d_connector`.
void runner::connect_in_background() {
    d_connect_state = std::make_shared<connect_state>();
    d_connector = std::thread([this, opened = d_transport, shared = d_connect_state] {
        std::unique_lock lock(shared->mutex, std::defer_lock);
        try {
            opened->connect();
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

void runner::serve() {
    const std::lock_guard lock(d_rebind_mutex);
    if (!d_host_dispatcher.empty() && !d_transport->has_host_view())
        throw std::invalid_argument(
            fmt::format("{} cannot serve a ring that has no host view: use a device dispatcher",
                        d_host_dispatcher));
    const auto count = static_cast<uint32_t>(d_dispatchers.size());
    if (count == 1) {
        dispatcher& sole = *d_dispatchers.front();
        if (const auto channels = d_transport->channels(sole.loop_device())) {
            sole.start({.channels = *channels}, nullptr, d_transport.get());
            if (d_outlives_faults)
                start_fallback_thread({.channels = *d_transport->channels(gpu::host_device())});
            d_is_serving = true;
            return;
        }
    }
    // A hop to another thread would cost more than moving the frames on the dispatcher's own.
    progress_loop* progress =
        count == 1 && !d_host_dispatcher.empty() ? d_transport->inline_progress_loop() : nullptr;
    for (uint32_t index = 0; index < count; ++index) {
        dispatcher& current = *d_dispatchers[index];
        auto* published =
            reinterpret_cast<detail::shared_progress*>(d_progress.seen_by(current.loop_device()));
        current.start({.slots = d_transport->slots(current.loop_device()),
                       .peers = {index, count, published}},
                      progress);
    }
    if (progress == nullptr)
        d_transport->launch(d_options.core);
    if (d_outlives_faults && d_transport->has_host_view())
        start_fallback_thread({.slots = d_transport->slots(gpu::host_device())});
    d_is_serving = true;
}

/// Passes the first of the dispatchers' errors to `on_fault`, and ignores later ones.
void runner::report_fault(const std::exception_ptr& error) {
    if (!d_has_fault.exchange(true))
        d_options.on_fault(error);
}

/// The thread sleeps until a fault is reported. It then stops all dispatchers, and answers every
/// call with an error until the ring stops.
void runner::start_fallback_thread(const detail::loop_view& ring) {
    d_fallback_thread = std::jthread([this, ring](const std::stop_token& stop) {
        for (; !d_has_fault; std::this_thread::sleep_for(10ms))
            if (stop.stop_requested())
                return;
        stop_dispatchers();
        fallback_responder responder(ring);
        for (detail::backoff poll_backoff; !stop.stop_requested();) {
            const size_t count = responder.sweep();
            d_num_refused += count;
            poll_backoff.after_poll(count > 0);
        }
    });
}

/// Has each dispatcher invoke its handlers again, and replace their graphs and device functions
/// between two calls.
void runner::rebind() {
    const auto has_ended = [this] { return d_is_stopping || d_has_fault; };
    const std::lock_guard lock(d_rebind_mutex);
    for (size_t index = 0; !has_ended() && index < d_dispatchers.size(); ++index)
        d_dispatchers[index]->rebind(has_ended);
    if (has_ended())
        throw std::runtime_error(d_has_fault ? "its ring has failed" : "its ring has stopped");
}

void runner::stop_dispatchers() {
    d_is_stopping = true;
    for (const auto& current : d_dispatchers)
        current->notify_stop();
    const std::lock_guard lock(d_rebind_mutex);
    for (const auto& current : d_dispatchers) {
        try {
            current->stop();
        } catch (const std::exception&) {
            d_on_dispatcher_error(std::current_exception());
        }
    }
}

bool runner::cancel_connect() {
    if (!d_connector.joinable())
        return true;
    std::unique_lock lock(d_connect_state->mutex);
    const auto has_returned = [&] { return d_connect_state->has_returned; };
    d_connect_state->is_cancelled = true;
    // A disconnect makes a well-behaved provider return from its connect.
    if (!has_returned())
        d_transport->disconnect();
    const bool has_ended =
        d_connect_state->changed.wait_for(lock, connect_cancel_timeout, has_returned);
    lock.unlock();
    has_ended ? d_connector.join() : d_connector.detach();
    return has_ended;
}

/// Stops taking requests, and waits a limited time for those taken to be answered.
void runner::drain() {
    d_transport->stop_accepting();
    const auto deadline = std::chrono::steady_clock::now() + drain_time;
    while (!d_transport->is_drained() && std::chrono::steady_clock::now() < deadline)
        std::this_thread::sleep_for(200us);
}

bool runner::stop() {
    if (!d_transport)
        return true;
    const bool has_ended = cancel_connect();
    if (d_is_serving)
        drain();
    d_fallback_thread = {};
    stop_dispatchers();
    d_dispatchers.clear();
    d_progress = {nullptr, 0};
    d_transport->disconnect();
    const std::lock_guard lock(d_transport_mutex);
    d_transport->add_losses_to(d_losses);
    d_transport.reset();
    return has_ended;
}

/// Returns the counters of the whole ring, also after the stop.
counters runner::total() const {
    const std::lock_guard lock(d_transport_mutex);
    counters sum = d_losses;
    if (d_transport)
        d_transport->add_losses_to(sum);
    for (const auto& trace : d_traces)
        trace->add_to(sum);
    const uint64_t num_refused = d_num_refused;
    sum.calls += num_refused;
    sum.failed_calls += num_refused;
    sum.skipped = 0;
    return sum;
}

/// Returns the sum of the dispatchers' own counters, which has the statuses and the histogram.
detail::dispatcher_counters runner::detailed_total() const {
    detail::dispatcher_counters sum{};
    for (const auto& trace : d_traces)
        trace->add_to(sum);
    const uint64_t num_refused = d_num_refused;
    sum.counts[detail::num_calls] += num_refused;
    sum.counts[detail::num_failed] += num_refused;
    sum.counts[detail::num_with_status + status::internal_error - 1] += num_refused;
    return sum;
}

} // namespace gr::qec::ring
