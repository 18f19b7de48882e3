#include "gpu/parallel.h"

#include "gpu/thread_team.h"

#include <sched.h>
#include <unistd.h>

namespace gr::qec::gpu {

size_t num_cores() {
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof(allowed), &allowed) == 0)
        return CPU_COUNT(&allowed);
    return std::max(1U, std::thread::hardware_concurrency());
}

void parallel_for(size_t count, size_t grain, size_t max_threads,
                  const std::function<void(size_t, size_t)>& body) {
    if (max_threads > 1 && count > grain)
        return thread_team(max_threads).run(count, grain, body);
    for (size_t index = 0; index < count; ++index)
        body(0, index);
}

} // namespace gr::qec::gpu
