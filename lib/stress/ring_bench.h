#pragma once

#include <gnuradio/qec/ring/counters.h>

#include <string>

// Round trips through rings, and the floors that they stand on. A client on one core sends the next
// request when it has checked the last reply. What spins on the host for it has one other core.

namespace gr::qec::stress {

struct round_trips {
    std::vector<float> seconds;
    ring::counters counted;
};

struct echo_setup {
    /// "shm", "udp", or "layout": a bare ring in CUDA-Q's layout, which the client itself fills.
    std::string ring;
    bool is_host_dispatcher;
    /// As echo_handler's.
    std::string mode;
    std::string device;
};

/// Of 40 bytes each way, through a flowgraph of a transport, a dispatcher and an echo_handler.
QEC_API round_trips time_echoes(const echo_setup& setup, double seconds);

/// A word each way, or a flag and a 128-byte slot: to a bare kernel, or on the host to a thread.
QEC_API round_trips time_bare_memory(const std::string& device, bool has_slot, double seconds);

/// Datagrams of a ring's sizes, to a thread that spins on its socket.
QEC_API round_trips time_bare_udp(double seconds);

struct passing {
    double seconds;
    uint64_t num_pushed_back;
};

/// Three resident kernels pass `count` messages round, by name. Throws if one comes out of order.
QEC_API passing pass_messages(const std::string& device, uint64_t count, uint64_t max_in_flight);

} // namespace gr::qec::stress
