#pragma once

#include "gpu/host_memory.h"
#include "gpu/persistent/kernel_group.h"

namespace gr::qec::gpu {

/// A kernel that runs until it is stopped.
class resident {
public:
    struct options {
        size_t scratch_bytes = 0;
        /// Runs it in a graph, so that it can fire others.
        bool fires_graphs = false;
        error_handler on_error;
        /// If not 0, it is a helper: one that others can do without, with a grid of its own making
        /// on that many multiprocessors.
        size_t helper_processors = 0;
    };

    /// Reserves its place. Throws std::invalid_argument if it does not fit.
    resident(device& owner, const detail::resident_code& code, options config);
    resident(const resident&) = delete;
    resident& operator=(const resident&) = delete;
    ~resident();

    const detail::control_block& control() const { return *d_entry.control; }
    detail::control_block* control_on_device() const { return d_entry.context.control; }

    /// The arguments must outlive the run.
    void start(const void* arguments) { d_group->start(d_entry, arguments); }
    void request_stop() { d_group->request_stop(d_entry); }
    /// Waits for the end, and throws the kernel's error if it had one.
    void stop() { d_group->stop(d_entry); }

private:
    device& d_device;
    shared_region d_control{sizeof(detail::control_block)};
    /// On a GPU its turn, and on the host its scratch.
    memory d_memory;
    kernel_group::entry d_entry{};
    kernel_group* d_group = nullptr;
};

} // namespace gr::qec::gpu
