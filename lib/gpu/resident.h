#pragma once

#include "gpu/graph.h"
#include "gpu/host_memory.h"

#include <gnuradio/qec/gpu/detail/resident_code.h>

#include <condition_variable>
#include <mutex>
#include <thread>

namespace gr::qec::gpu {

/// Is told of an error on the thread that met it.
using error_handler = std::function<void(const std::exception_ptr&)>;

/// A kernel that runs until it is stopped, and the thread that keeps its next shift queued.
class resident {
public:
    struct options {
        size_t scratch_bytes = 0;
        /// Runs it in a graph, so that it can fire others.
        bool fires_graphs = false;
        error_handler on_error;
    };

    /// Reserves its place. Throws std::invalid_argument if it does not fit.
    resident(device& owner, const detail::resident_code& code, options how);
    resident(const resident&) = delete;
    resident& operator=(const resident&) = delete;
    ~resident();

    const detail::control_block& control() const;
    detail::control_block* control_on_device() const { return d_control_on_device; }

    /// The arguments must outlive the run.
    void start(const void* arguments);
    void request_stop();
    /// Waits for the end, and throws the kernel's error if it had one.
    void stop();

    /// Ends its shift early, and starts none until it is told otherwise.
    void set_parked(bool is_parked);

private:
    detail::control_block& shown() const;
    void enqueue_shift(queue& on, const void* arguments);
    void top_up();
    void keep();

    device& d_device;
    const detail::resident_code d_code;
    const options d_options;
    shared_region d_control{sizeof(detail::control_block)};
    detail::control_block* d_control_on_device;
    memory d_host_scratch;
    std::unique_ptr<queue> d_queue;
    /// Two take turns, since a graph that relaunches itself cannot also be queued.
    std::vector<std::unique_ptr<graph>> d_graphs;
    const void* d_arguments = nullptr;

    std::mutex d_mutex;
    std::condition_variable d_changed;
    uint64_t d_num_queued = 0;
    bool d_is_parked = false;
    bool d_is_stopping = false;
    std::thread d_keeper;
};

} // namespace gr::qec::gpu
