#include "gpu/persistent/kernel_group.h"

#include "gpu/cuda/device.h"
#include "util/portable.h"
#include "util/thread_pool.h"

#include <algorithm>
#include <utility>

namespace gr::qec::gpu {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t shifts_in_queue = 2;
constexpr auto keeper_period = 10ms;
/// An event between two shifts keeps the second from starting early, so the queue is asked for its
/// error only when no shift has ended for this long.
constexpr std::chrono::nanoseconds overdue(3 * detail::shift_nanoseconds);
/// A kernel that is still running then is stuck in a user's function.
constexpr auto stop_patience = 10s;

} // namespace

crew::crew(device& owner, const detail::resident_code& code, bool fires_graphs)
    : d_device(owner), d_code(code), d_fires_graphs(fires_graphs),
      d_queue(make_private_queue(owner)) {}

bool crew::could_take(const detail::resident_code& code, bool fires_graphs) const {
    return code.run_on_host == d_code.run_on_host && !fires_graphs && !d_fires_graphs &&
           !d_has_failed;
}

void crew::enqueue_shift(queue& on) const {
    std::vector<member> now;
    std::vector<const void*> arguments;
    std::vector<detail::seat> seats;
    size_t scratch_bytes = 0;
    for (const member* each : d_members) {
        now.push_back(*each);
        arguments.push_back(each->arguments);
        seats.push_back(each->place);
        scratch_bytes = std::max(scratch_bytes, each->scratch_bytes);
    }
    if constexpr (util::with_cuda) {
        if (d_device.is_cuda()) {
            // The scheduler gives its place up with each graph, so it asks for no more than it
            // needs.
            const size_t reserved = d_fires_graphs ? 0 : d_device.properties().shared_bytes;
            return check_cuda(
                d_code.launch({on.stream(), static_cast<uint32_t>(seats.size()), arguments.data(),
                               seats.data(), scratch_bytes, reserved}),
                "launching a resident kernel");
        }
    }
    on.run([this, now] {
        util::parallel_for(now.size(), 1, now.size(), [&](size_t /*thread*/, size_t index) {
            const member& each = now[index];
            for (const uint64_t before = each.control->num_shifts;
                 each.control->num_shifts == before;)
                d_code.run_on_host(each.arguments, each.control, each.host_scratch);
        });
    });
}

void crew::top_up() {
    const auto is_ready = [](const member* each) {
        return each->place.ticket <
               detail::load_relaxed(each->control->num_shifts) + shifts_in_queue;
    };
    while (!d_is_parked && !std::ranges::all_of(d_members, &member::is_stopping) &&
           std::ranges::all_of(d_members, is_ready)) {
        if (d_graphs.empty())
            enqueue_shift(*d_queue);
        else
            d_graphs[d_num_queued % d_graphs.size()]->launch(*d_queue);
        ++d_num_queued;
        for (member* each : d_members)
            ++each->place.ticket;
    }
}

void crew::ask_to_stop(bool all) const {
    for (const member* each : d_members)
        detail::store_relaxed(each->control->stop_request, all || each->is_stopping);
}

void crew::end_shifts() {
    ask_to_stop(true);
    const event_ptr ended = d_queue->record();
    if (d_device.is_cuda() && !ended->wait_for(stop_patience)) {
        ask_to_stop(d_is_parked);
        throw std::runtime_error("a resident kernel does not stop: one of its functions is stuck");
    }
    ended->wait();
}

void crew::join(member& newcomer, const void* arguments) {
    const std::lock_guard lock(d_mutex);
    if (std::ranges::count(d_members, &newcomer) > 0)
        return;
    if (!d_members.empty())
        end_shifts();
    newcomer.arguments = arguments;
    newcomer.is_stopping = false;
    d_members.push_back(&newcomer);
    d_graphs.clear();
    while (d_fires_graphs && d_graphs.size() < shifts_in_queue)
        d_graphs.push_back(graph::capture(
            d_device, [this](queue& on) { enqueue_shift(on); }, graph::launcher::device));
    ask_to_stop(d_is_parked);
    top_up();
}

void crew::request_stop(member& leaver) {
    const std::lock_guard lock(d_mutex);
    leaver.is_stopping = true;
    ask_to_stop(d_is_parked);
}

void crew::leave(member& leaver) {
    const std::lock_guard lock(d_mutex);
    if (std::ranges::count(d_members, &leaver) == 0)
        return;
    leaver.is_stopping = true;
    try {
        end_shifts();
    } catch (const std::exception&) {
        std::erase(d_members, &leaver);
        throw;
    }
    std::erase(d_members, &leaver);
    detail::store_relaxed(leaver.control->state, static_cast<uint32_t>(kernel_state::stopped));
    ask_to_stop(d_is_parked);
    top_up();
}

void crew::set_parked(bool is_parked) {
    const std::lock_guard lock(d_mutex);
    d_is_parked = is_parked;
    ask_to_stop(d_is_parked);
    d_changed.notify_all();
}

void crew::keep(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { d_changed.notify_all(); });
    std::unique_lock lock(d_mutex);
    auto progressed = std::chrono::steady_clock::now();
    event_ptr probe;
    try {
        for (uint64_t seen = 0; !stop.stop_requested(); d_changed.wait_for(lock, keeper_period)) {
            top_up();
            if (std::exchange(seen, d_num_queued) != d_num_queued || d_members.empty())
                progressed = std::chrono::steady_clock::now();
            if (probe && probe->wait_for(0us))
                probe = nullptr;
            if (!probe && std::chrono::steady_clock::now() > progressed + overdue)
                probe = d_queue->record();
        }
    } catch (const std::exception&) {
        d_has_failed = true;
        // Under the lock, so that no member is told after it has left.
        for (const member* each : d_members)
            if (each->on_error)
                each->on_error(std::current_exception());
    }
}

} // namespace gr::qec::gpu
