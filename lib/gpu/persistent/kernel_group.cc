// Launches persistent kernels, one time slice after another. A group's kernels have the same code,
// and each is one thread block of the grid, or one thread on the host back end.
//
// These invariants hold:
// - At most two slices of a kernel are unfinished: the one that runs, and the next. A background
//   thread, the launcher, queues another whenever all the kernels have finished one.
// - The set of kernels changes only after the queued slices have been told to end early and have
//   been waited for.
// - A kernel's stop request is set while the kernel is stopping, or its group is paused or
//   draining.

#include "gpu/persistent/kernel_group.h"

#include "gpu/cuda/device.h"
#include "util/portable.h"
#include "util/thread_pool.h"

#include <algorithm>
#include <utility>

namespace gr::qec::gpu {
namespace {

using namespace std::chrono_literals;

/// The running time slice counts as one of these.
constexpr uint64_t max_queued_slices = 2;
/// How often the launcher thread looks whether another time slice can be queued.
constexpr auto launcher_period = 10ms;
/// An event between two time slices keeps the second from starting early. So the launcher records
/// one, to learn of the queue's error, only when no slice has ended for this long.
constexpr std::chrono::nanoseconds stall_timeout(3 * detail::slice_nanoseconds);
/// A kernel that still runs this long after a stop request is stuck in a user's function.
constexpr auto stop_timeout = 10s;

} // namespace

kernel_group::kernel_group(device& owner, const detail::persistent_code& code, bool launches_graphs)
    : d_device(owner), d_code(code), d_launches_graphs(launches_graphs),
      d_queue(make_private_queue(owner)) {}

/// Returns whether a kernel may share this group: it has the same code, neither launches graphs,
/// and the group has not failed.
bool kernel_group::can_accept(const detail::persistent_code& code, bool launches_graphs) const {
    return code.run_on_host == d_code.run_on_host && !launches_graphs && !d_launches_graphs &&
           !d_has_failed;
}

void kernel_group::enqueue_slice(queue& on, const std::vector<entry*>& kernels) const {
    std::vector<entry> snapshot;
    std::vector<const void*> arguments;
    std::vector<detail::block_context> contexts;
    size_t scratch_bytes = 0;
    for (const entry* kernel : kernels) {
        snapshot.push_back(*kernel);
        arguments.push_back(kernel->arguments);
        contexts.push_back(kernel->context);
        scratch_bytes = std::max(scratch_bytes, kernel->scratch_bytes);
    }
    if constexpr (util::with_cuda) {
        if (d_device.is_cuda()) {
            // A kernel that launches graphs gives up its multiprocessor with each graph. So it
            // takes only the shared memory that it needs, while any other takes it all.
            const size_t reserved = d_launches_graphs ? 0 : d_device.properties().shared_bytes;
            return check_cuda(
                d_code.launch({on.stream(), static_cast<uint32_t>(contexts.size()),
                               arguments.data(), contexts.data(), scratch_bytes, reserved}),
                "launching a persistent kernel");
        }
    }
    // On the host, a kernel that asks to be relaunched returns without finishing its slice, so it
    // is called until the count of slices goes up.
    on.run([this, snapshot] {
        util::parallel_for(
            snapshot.size(), 1, snapshot.size(), [&](size_t /*thread*/, size_t index) {
                const entry& kernel = snapshot[index];
                for (const uint64_t before = kernel.control->num_slices;
                     kernel.control->num_slices == before;)
                    d_code.run_on_host(kernel.arguments, kernel.control, kernel.host_scratch);
            });
    });
}

/// Returns the graphs that run the kernel's time slices, or none unless it launches graphs.
std::vector<std::unique_ptr<graph>> kernel_group::capture_slices(entry kernel) const {
    std::vector<std::unique_ptr<graph>> graphs;
    while (d_launches_graphs && graphs.size() < max_queued_slices)
        graphs.push_back(graph::capture(
            d_device, [&](queue& on) { enqueue_slice(on, {&kernel}); }, graph::launcher::device));
    return graphs;
}

/// Enqueues time slices until two are unfinished, unless the group is paused or all its kernels are
/// stopping.
void kernel_group::refill_queue() {
    // A kernel is ready for another slice when fewer than the maximum are unfinished.
    const auto is_ready = [](const entry* kernel) {
        return kernel->context.slice_index <
               detail::load_relaxed(kernel->control->num_slices) + max_queued_slices;
    };
    while (!d_is_paused && !std::ranges::all_of(d_entries, &entry::is_stopping) &&
           std::ranges::all_of(d_entries, is_ready)) {
        if (d_graphs.empty())
            enqueue_slice(*d_queue, d_entries);
        else
            d_graphs[d_num_queued % d_graphs.size()]->launch(*d_queue);
        ++d_num_queued;
        for (entry* kernel : d_entries)
            ++kernel->context.slice_index;
    }
}

void kernel_group::write_stop_requests(bool stop_all) const {
    for (const entry* kernel : d_entries)
        detail::store_relaxed(kernel->control->stop_request, stop_all || kernel->is_stopping);
}

/// Makes the queued time slices end early, and waits for them.
void kernel_group::drain() {
    write_stop_requests(true);
    const event_ptr ended = d_queue->record();
    if (d_device.is_cuda() && !ended->wait_for(stop_timeout)) {
        write_stop_requests(d_is_paused);
        throw std::runtime_error(
            "a persistent kernel does not stop: one of its functions is stuck");
    }
    ended->wait();
}

void kernel_group::start(entry& kernel, const void* arguments) {
    const std::lock_guard lock(d_mutex);
    if (std::ranges::count(d_entries, &kernel) > 0)
        return;
    if (!d_entries.empty())
        drain();
    kernel.arguments = arguments;
    kernel.is_stopping = false;
    d_entries.push_back(&kernel);
    d_graphs = capture_slices(kernel);
    write_stop_requests(d_is_paused);
    refill_queue();
}

queued_slices kernel_group::replace_arguments(entry& kernel, const void* arguments,
                                              size_t scratch_bytes, uint8_t* host_scratch) {
    const auto update = [&](entry& target) {
        target.arguments = arguments;
        target.scratch_bytes = scratch_bytes;
        target.host_scratch = host_scratch;
    };
    // The launcher needs the mutex to keep the slices coming, so the graphs are captured without
    // it.
    std::unique_lock lock(d_mutex);
    entry updated = kernel;
    lock.unlock();
    update(updated);
    std::vector<std::unique_ptr<graph>> graphs = capture_slices(updated);
    lock.lock();
    update(kernel);
    return {kernel.context.slice_index, nullptr, std::exchange(d_graphs, std::move(graphs))};
}

void kernel_group::request_stop(entry& kernel) {
    const std::lock_guard lock(d_mutex);
    kernel.is_stopping = true;
    write_stop_requests(d_is_paused);
}

void kernel_group::stop(entry& kernel) {
    const std::lock_guard lock(d_mutex);
    if (std::ranges::count(d_entries, &kernel) == 0)
        return;
    kernel.is_stopping = true;
    try {
        drain();
    } catch (const std::exception&) {
        std::erase(d_entries, &kernel);
        throw;
    }
    std::erase(d_entries, &kernel);
    detail::store_relaxed(kernel.control->state, static_cast<uint32_t>(kernel_state::stopped));
    write_stop_requests(d_is_paused);
    refill_queue();
}

void kernel_group::set_paused(bool is_paused) {
    const std::lock_guard lock(d_mutex);
    d_is_paused = is_paused;
    write_stop_requests(d_is_paused);
    d_changed.notify_all();
}

void kernel_group::run_launcher(const std::stop_token& token) {
    const std::stop_callback wake(token, [this] { d_changed.notify_all(); });
    std::unique_lock lock(d_mutex);
    auto last_progress = std::chrono::steady_clock::now();
    // This event is recorded after a stall. Polling it throws if the queue has failed.
    event_ptr probe;
    try {
        for (uint64_t last_num_queued = 0; !token.stop_requested();
             d_changed.wait_for(lock, launcher_period)) {
            refill_queue();
            if (std::exchange(last_num_queued, d_num_queued) != d_num_queued || d_entries.empty())
                last_progress = std::chrono::steady_clock::now();
            if (probe && probe->wait_for(0us))
                probe = nullptr;
            if (!probe && std::chrono::steady_clock::now() > last_progress + stall_timeout)
                probe = d_queue->record();
        }
    } catch (const std::exception&) {
        d_has_failed = true;
        // The lock is still held, so no handler is called after its kernel has been stopped.
        for (const entry* kernel : d_entries)
            if (kernel->on_error)
                kernel->on_error(std::current_exception());
    }
}

} // namespace gr::qec::gpu
