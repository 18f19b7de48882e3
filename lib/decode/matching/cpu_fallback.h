#pragma once

// The CPU fallback of the decoder `matching`: host threads that decode, with PyMatching, the shots
// that a kernel leaves in the mailbox.

#include "decode/matching/mailbox.h"
#include "decode/pymatching/pymatching.h"
#include "gpu/arena.h"
#include "gpu/host_memory.h"
#include "util/thread_pool.h"

#include <thread>

namespace gr::qec::decode::matching {

/// Owns the mailbox and the threads that serve it. One thread polls the slots, and hands each
/// request to a pool. None of them calls into a GPU's driver, because such a call might wait for
/// the kernel that is waiting for them.
class cpu_fallback {
public:
    /// Starts the threads. `client` is the device whose kernels will make requests, and the two
    /// sizes are those of one shot.
    cpu_fallback(matcher_factory make_matcher, size_t num_threads, uint32_t detector_bytes,
                 uint32_t observable_bytes, gpu::device& client);

    /// Returns the mailbox at the addresses that the client device uses.
    const mailbox_view& mailbox() const { return d_client_mailbox; }
    /// Returns the number of shots that have been answered so far.
    uint64_t num_served() const { return d_num_served; }

private:
    /// Polls the slots until it is stopped, and posts each new request to the pool.
    void poll_slots(const std::stop_token& stop);
    /// Answers the request in that slot with the calling thread's matcher, which it makes if need
    /// be.
    void serve(uint32_t index, shot_matcher& match);

    const matcher_factory d_make_matcher;
    /// The mailbox at the host's addresses. It has no locks, which only the client takes.
    mailbox_view d_mailbox;
    gpu::shared_region d_memory;
    gpu::arena d_locks;
    mailbox_view d_client_mailbox;
    std::atomic<uint64_t> d_num_served{0};

    /// There is one matcher for each thread. Each is as large as the graph, so all but the first
    /// are made only when they are needed.
    std::vector<shot_matcher> d_matchers;
    util::thread_pool d_threads;
    std::jthread d_poller;
};

} // namespace gr::qec::decode::matching
