#pragma once

#include "gpu/graph.h"

#include <gnuradio/qec/gpu/detail/resident_code.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace gr::qec::gpu {

/// Is told of an error on the thread that met it.
using error_handler = std::function<void(const std::exception_ptr&)>;

/// Resident kernels of one code that share a stream, as the blocks of one grid, and the thread that
/// keeps their next shift queued. All pause for a moment when one joins or leaves.
class kernel_group {
public:
    struct entry {
        detail::control_block* control;
        /// Its `ticket` counts the shifts that were queued.
        detail::block_context context;
        size_t scratch_bytes;
        uint8_t* host_scratch;
        error_handler on_error;
        const void* arguments = nullptr;
        bool is_stopping = false;
    };

    /// One that fires graphs runs in a graph, and has one member.
    kernel_group(device& owner, const detail::resident_code& code, bool fires_graphs);

    bool can_accept(const detail::resident_code& code, bool fires_graphs) const;

    /// These two do nothing a second time, and throw the error of a kernel that has failed.
    void start(entry& kernel, const void* arguments);
    void stop(entry& kernel);
    void request_stop(entry& kernel);

    /// Ends the shift early, and starts none until it is told otherwise.
    void set_paused(bool is_paused);

private:
    void write_stop_requests(bool stop_all) const;
    void drain();
    void enqueue_slice(queue& on) const;
    void refill_queue();
    void run_launcher(const std::stop_token& token);

    device& d_device;
    const detail::resident_code d_code;
    const bool d_fires_graphs;
    const std::unique_ptr<queue> d_queue;
    /// Two take turns, since a graph that relaunches itself cannot also be queued.
    std::vector<std::unique_ptr<graph>> d_graphs;

    std::mutex d_mutex;
    std::condition_variable d_changed;
    std::vector<entry*> d_entries;
    uint64_t d_num_queued = 0;
    bool d_is_paused = false;
    std::atomic<bool> d_has_failed{false};
    std::jthread d_launcher{[this](const std::stop_token& token) { run_launcher(token); }};
};

} // namespace gr::qec::gpu
