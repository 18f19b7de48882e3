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
    resident(device& owner, const detail::resident_code& code, options how);
    resident(const resident&) = delete;
    resident& operator=(const resident&) = delete;
    ~resident();

    const detail::control_block& control() const { return *d_member.control; }
    detail::control_block* control_on_device() const { return d_member.place.control; }

    /// The arguments must outlive the run.
    void start(const void* arguments) { d_crew->join(d_member, arguments); }
    void request_stop() { d_crew->request_stop(d_member); }
    /// Waits for the end, and throws the kernel's error if it had one.
    void stop() { d_crew->leave(d_member); }

private:
    device& d_device;
    shared_region d_control{sizeof(detail::control_block)};
    /// On a GPU its turn, and on the host its scratch.
    memory d_memory;
    crew::member d_member{};
    crew* d_crew = nullptr;
};

} // namespace gr::qec::gpu
