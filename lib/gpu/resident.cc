#include "gpu/resident.h"

#include "gpu/cuda_device.h"
#include "gpu/portable.h"
#include "gpu/residency.h"

#include <fmt/format.h>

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

resident::resident(device& owner, const detail::resident_code& code, options how)
    : d_device(owner), d_code(code), d_options(std::move(how)),
      d_control_on_device(reinterpret_cast<detail::control_block*>(d_control.seen_by(owner))),
      d_queue(make_private_queue(owner)) {
    if (code.layout != detail::resident_layout)
        throw std::invalid_argument(code.run_on_host == nullptr
                                        ? "a resident kernel has no code"
                                        : "a module's kernel was built for another release of "
                                          "gr-qec: build the module again");
    if (owner.is_cuda() && code.launch == nullptr)
        throw std::invalid_argument(
            fmt::format("a kernel that nvcc did not compile cannot run on {}", owner.name()));
    if (owner.is_cuda() && d_options.scratch_bytes > owner.properties().shared_bytes)
        throw std::invalid_argument(
            fmt::format("a resident kernel needs {} bytes of shared memory, but {} has {}: use "
                        "smaller slots",
                        d_options.scratch_bytes, owner.name(), owner.properties().shared_bytes));
    if (!owner.is_cuda())
        d_host_scratch = allocate_host(d_options.scratch_bytes);
    residency::of(owner).admit(*this);
}

resident::~resident() {
    try {
        stop();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): stop() is for those who ask
    }
    residency::of(d_device).dismiss(*this);
}

detail::control_block& resident::shown() const {
    return *reinterpret_cast<detail::control_block*>(d_control.host());
}

const detail::control_block& resident::control() const { return shown(); }

void resident::enqueue_shift(queue& on, const void* arguments) {
    if constexpr (with_cuda) {
        if (d_device.is_cuda()) {
            // The scheduler gives its place up with each graph, so it asks for no more than it
            // needs.
            const size_t reserved = d_options.fires_graphs ? 0 : d_device.properties().shared_bytes;
            return check_cuda(d_code.launch({on.stream(), arguments, d_control_on_device,
                                             d_options.scratch_bytes, reserved}),
                              "launching a resident kernel");
        }
    }
    on.run([this, arguments] {
        for (const uint64_t before = shown().num_shifts; shown().num_shifts == before;)
            d_code.run_on_host(arguments, &shown(), d_host_scratch.get());
    });
}

void resident::top_up() {
    while (!d_is_parked && d_num_queued < detail::peek(shown().num_shifts) + shifts_in_queue) {
        if (d_graphs.empty())
            enqueue_shift(*d_queue, d_arguments);
        else
            d_graphs[d_num_queued % d_graphs.size()]->launch(*d_queue);
        ++d_num_queued;
    }
}

void resident::start(const void* arguments) {
    if (d_keeper.joinable())
        return;
    d_graphs.clear();
    while (d_options.fires_graphs && d_graphs.size() < shifts_in_queue)
        d_graphs.push_back(graph::capture(
            d_device, [&](queue& on) { enqueue_shift(on, arguments); }, graph::launcher::device));
    const std::lock_guard lock(d_mutex);
    d_arguments = arguments;
    d_is_stopping = false;
    detail::post(shown().stop_request, d_is_parked);
    // First, so that stop() waits for a shift that was queued before a launch failed.
    d_keeper = std::thread([this] { keep(); });
    top_up();
}

void resident::keep() {
    std::unique_lock lock(d_mutex);
    auto progressed = std::chrono::steady_clock::now();
    event_ptr probe;
    try {
        for (; !d_is_stopping; d_changed.wait_for(lock, keeper_period)) {
            const uint64_t before = d_num_queued;
            top_up();
            if (d_num_queued != before)
                progressed = std::chrono::steady_clock::now();
            if (probe && probe->wait_for(0us))
                probe = nullptr;
            if (!probe && std::chrono::steady_clock::now() > progressed + overdue)
                probe = d_queue->record();
        }
    } catch (const std::exception&) {
        lock.unlock();
        if (d_options.on_error)
            d_options.on_error(std::current_exception());
    }
}

void resident::set_parked(bool is_parked) {
    const std::lock_guard lock(d_mutex);
    d_is_parked = is_parked;
    detail::post(shown().stop_request, d_is_parked || d_is_stopping);
    d_changed.notify_all();
}

void resident::request_stop() {
    const std::lock_guard lock(d_mutex);
    d_is_stopping = true;
    detail::post(shown().stop_request, 1);
    d_changed.notify_all();
}

void resident::stop() {
    if (!d_keeper.joinable())
        return;
    request_stop();
    d_keeper.join();
    const event_ptr ended = d_queue->record();
    if (d_device.is_cuda() && !ended->wait_for(stop_patience))
        throw std::runtime_error("a resident kernel does not stop: one of its functions is stuck");
    ended->wait();
    detail::post(shown().state, static_cast<uint32_t>(kernel_state::stopped));
}

} // namespace gr::qec::gpu
