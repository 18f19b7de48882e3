#pragma once

#include "decode/matching/desks.h"
#include "decode/pymatching/pymatching.h"
#include "gpu/arena.h"
#include "gpu/host_memory.h"
#include "util/thread_pool.h"

#include <thread>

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
    void serve(uint32_t index, shot_matcher& match);

    const matcher_maker d_make_matcher;
    desks_view d_desks;
    gpu::shared_region d_memory;
    gpu::arena d_locks;
    desks_view d_for_asker;
    std::atomic<uint64_t> d_num_served{0};

    /// One for each thread. Each is as large as the graph, so all but the first are made when
    /// needed.
    std::vector<shot_matcher> d_matchers;
    util::thread_pool d_threads;
    std::jthread d_watcher;
};

} // namespace gr::qec::decode::matching
