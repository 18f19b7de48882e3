#include "gpu/parallel.h"

#include "gpu/portable.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

namespace gr::qec::gpu {

size_t num_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0)
        return CPU_COUNT(&allowed);
    return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, size_t grain, size_t max_threads,
                  const std::function<void(size_t, size_t)>& body) {
    std::atomic<size_t> next{0};
    std::mutex mutex;
    std::exception_ptr error;
    const auto serve = [&](size_t thread) {
        try {
            for (size_t first = next.fetch_add(grain); first < count; first = next.fetch_add(grain))
                for (size_t index = first; index < std::min(first + grain, count); ++index)
                    body(thread, index);
        } catch (...) {
            next = count;
            const std::lock_guard lock(mutex);
            if (!error)
                error = std::current_exception();
        }
    };
    {
        std::vector<std::jthread> helpers;
        for (size_t thread = 1; thread < std::min(max_threads, groups_of(grain, count)); ++thread)
            helpers.emplace_back(serve, thread);
        serve(0);
    }
    if (error)
        std::rethrow_exception(error);
}

} // namespace gr::qec::gpu
