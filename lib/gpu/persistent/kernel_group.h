// The kernel group, which keeps persistent kernels running. Such a kernel runs as a series of
// launches, called time slices, and the next must always be queued before the current one ends.

#pragma once

#include "gpu/graph.h"

#include <gnuradio/qec/gpu/detail/persistent_code.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace gr::qec::gpu {

/// A function that is told of an error, on the thread that met it.
using error_handler = std::function<void(const std::exception_ptr&)>;

/// What a kernel's time slices use that were queued before its arguments were replaced. Keep it,
/// and the old arguments, until the kernel has finished `num_slices` slices or has stopped.
struct queued_slices {
    uint64_t num_slices = 0;
    memory host_scratch;
    std::vector<std::unique_ptr<graph>> graphs;
};

/// Persistent kernels with the same code that share a stream, as the blocks of one grid, and the
/// launcher thread that keeps their next time slice queued. All of them pause for a moment when one
/// starts or stops. Any thread may call the public functions.
class kernel_group {
public:
    /// The state of one kernel. The kernel's owner keeps it alive while the kernel is in the group.
    struct entry {
        /// The control block, at its host address.
        detail::control_block* control;
        /// What the kernel's block gets with the next launch. Its `slice_index` counts the slices
        /// that have been queued.
        detail::block_context context;
        size_t scratch_bytes;
        /// The kernel's scratch on the host back end. A GPU uses shared memory instead.
        uint8_t* host_scratch;
        /// The launcher thread calls this, with the group's mutex held, if the group fails.
        error_handler on_error;
        /// The kernel's `Body::arguments`, in host memory.
        const void* arguments = nullptr;
        bool is_stopping = false;
    };

    /// Creates an empty group. If its kernel launches graphs, it runs in a graph itself, and the
    /// group takes only that one kernel.
    kernel_group(device& owner, const detail::persistent_code& code, bool launches_graphs);

    /// Returns whether a kernel may share this group: it has the same code, neither launches
    /// graphs, and the group has not failed.
    bool can_accept(const detail::persistent_code& code, bool launches_graphs) const;

    /// Adds the kernel to the group and starts it, unless it is already there. Throws the error of
    /// a kernel that has failed.
    void start(entry& kernel, const void* arguments);
    /// Gives other arguments and scratch memory to the kernel's time slices that are not yet
    /// queued. No kernel of the group pauses for it.
    queued_slices replace_arguments(entry& kernel, const void* arguments, size_t scratch_bytes,
                                    uint8_t* host_scratch);
    /// Waits for the kernel to end and removes it from the group, if it is there. Throws the error
    /// of a kernel that has failed or is stuck, but still removes it.
    void stop(entry& kernel);
    /// Asks the kernel to end, and returns without waiting.
    void request_stop(entry& kernel);

    /// Pausing ends the current time slice early, and queues no other until the group is unpaused.
    /// It does not wait.
    void set_paused(bool is_paused);

private:
    /// Sets the stop request of every kernel, or only of those that are stopping, and clears the
    /// rest.
    void write_stop_requests(bool stop_all) const;
    /// Makes the queued time slices end early, and waits for them. Throws if a kernel has failed,
    /// or is stuck on a GPU.
    void drain();
    /// Enqueues one time slice of those kernels.
    void enqueue_slice(queue& on, const std::vector<entry*>& kernels) const;
    /// Returns the graphs that run the kernel's time slices, or none unless it launches graphs.
    std::vector<std::unique_ptr<graph>> capture_slices(entry kernel) const;
    /// Enqueues time slices until two are unfinished, unless the group is paused or all its kernels
    /// are stopping.
    void refill_queue();
    /// The launcher thread's loop. It ends with the group, or after reporting the first error.
    void run_launcher(const std::stop_token& token);

    device& d_device;
    const detail::persistent_code d_code;
    const bool d_launches_graphs;
    const std::unique_ptr<queue> d_queue;
    /// If the kernel launches graphs, these are two graphs that each run one time slice. They take
    /// turns, since a graph that relaunches itself cannot also be queued.
    std::vector<std::unique_ptr<graph>> d_graphs;

    /// Guards the graphs, the entries, `d_num_queued` and `d_is_paused`.
    std::mutex d_mutex;
    /// Wakes the launcher thread before its period is over.
    std::condition_variable d_changed;
    std::vector<entry*> d_entries;
    /// The number of time slices that the group has ever enqueued.
    uint64_t d_num_queued = 0;
    bool d_is_paused = false;
    std::atomic<bool> d_has_failed{false};
    std::jthread d_launcher{[this](const std::stop_token& token) { run_launcher(token); }};
};

} // namespace gr::qec::gpu
