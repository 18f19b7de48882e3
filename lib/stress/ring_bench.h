// This file declares the benchmarks of round trips through rings, which `gr-qec bench` runs. The
// "bare" functions are their baselines: the same exchange with none of the ring code.
//
// A client on one CPU core sends each request when it has checked the previous reply. Whatever
// answers it on the host has one other core. The functions that time round trips run for `seconds`
// after a warm-up, and throw if the process has only one core or a reply takes 10 s.

#pragma once

#include <gnuradio/qec/ring/counters.h>

#include <string>

namespace gr::qec::stress {

/// The result of timing round trips.
struct round_trips {
    /// The duration of each round trip after the warm-up.
    std::vector<float> seconds;
    /// The ring's own counters. They are zero for a baseline.
    ring::counters counters;
};

/// The ring and the dispatcher that time_echoes() measures.
struct echo_setup {
    /// The transport: "shm", "udp", or "layout". The last is a ring in CUDA-Q's slot layout, which
    /// the client fills directly.
    std::string ring;
    /// Whether a host thread polls the ring, rather than a persistent kernel.
    bool is_host_dispatcher;
    /// The `mode` option of the echo_handler block, which says how the echo is run.
    std::string mode;
    std::string device;
};

/// Times echoes of 40 bytes through a flowgraph of a transport, a dispatcher and an echo_handler.
/// Throws std::runtime_error if a reply is wrong.
QEC_API round_trips time_echoes(const echo_setup& setup, double seconds);

/// Times the exchange of one word through shared memory, with a minimal kernel or, for the host
/// device, a thread. With `has_slot`, the word is a flag that announces a 128-byte slot, which is
/// copied back too.
QEC_API round_trips time_bare_memory(const std::string& device, bool has_slot, double seconds);

/// Times the exchange of datagrams of a ring's sizes with a thread that spins on its socket.
QEC_API round_trips time_bare_udp(double seconds);

/// The result of pass_messages().
struct ping_pong_result {
    /// The time until the last message had returned to the first kernel.
    double seconds;
    /// The number of sends that found the receiver's queue full.
    uint64_t num_pushed_back;
};

/// Times three persistent kernels that pass `count` messages round a circle, addressing each other
/// by name. At most `max_in_flight` messages travel at once. Throws std::runtime_error if one is
/// lost or arrives out of order.
QEC_API ping_pong_result pass_messages(const std::string& device, uint64_t count,
                                       uint64_t max_in_flight);

} // namespace gr::qec::stress
