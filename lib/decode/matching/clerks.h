#pragma once

#include "decode/matching/desks.h"
#include "decode/pymatching/pymatching.h"
#include "gpu/arena.h"
#include "gpu/host_memory.h"

#include <condition_variable>
#include <deque>
#include <mutex>

namespace gr::qec::decode::matching {

/// The CPU threads that serve desks with PyMatching. They make no call into a GPU's driver, which
/// might wait for the kernel that waits for them.
class clerks {
public:
    clerks(matcher_maker make_matcher, size_t num_threads, uint32_t detector_bytes,
           uint32_t observable_bytes, gpu::device& asker);

    /// As the asker reaches them.
    const desks_view& desks() const { return d_for_asker; }
    uint64_t num_served() const { return d_num_served; }

private:
    void watch(const std::stop_token& stop);
    /// Says whether a thread is free to take it at once.
    bool call_for(uint32_t index);
    void work(const std::stop_token& stop, shot_matcher match);
    void serve(uint32_t index, shot_matcher& match);

    const matcher_maker d_make_matcher;
    const size_t d_most_threads;
    desks_view d_desks;
    gpu::shared_region d_memory;
    gpu::arena d_locks;
    desks_view d_for_asker;
    std::atomic<uint64_t> d_num_served{0};

    std::mutex d_mutex;
    std::condition_variable_any d_desk_came;
    std::deque<uint32_t> d_waiting_desks;
    size_t d_num_busy = 0;
    /// Each has a matcher as large as the graph, so all but the first start when they are missed.
    std::vector<std::jthread> d_threads;
    std::jthread d_watcher;
};

} // namespace gr::qec::decode::matching
