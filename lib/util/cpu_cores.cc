// Lists the CPU cores that this process may use and pins threads to them, through Linux's affinity
// masks. It also counts the threads that spin on each core.

#include "util/cpu_cores.h"

#include "util/resource_limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace gr::qec::util {
namespace {

/// Returns the main thread's affinity mask, or nothing, with errno set, if it cannot be read. The
/// calling thread's own mask would not do, because that thread may be pinned.
std::optional<cpu_set_t> process_affinity() {
    cpu_set_t allowed;
    if (sched_getaffinity(getpid(), sizeof(allowed), &allowed) != 0)
        return std::nullopt;
    return allowed;
}

/// The number of living spinning_thread_guard objects for each CPU core.
std::atomic<unsigned> spinning_threads_by_core[CPU_SETSIZE];

} // namespace

size_t num_cores() {
    const std::optional<cpu_set_t> allowed = process_affinity();
    const size_t count =
        allowed ? CPU_COUNT(&*allowed) : std::max(1U, std::thread::hardware_concurrency());
    static const std::optional<double> quota = cpu_quota();
    return quota ? std::min(count, static_cast<size_t>(std::ceil(*quota))) : count;
}

std::vector<unsigned> allowed_cores() {
    const std::optional<cpu_set_t> allowed = process_affinity();
    if (!allowed)
        throw std::system_error(errno, std::generic_category(), "cannot list the cores");
    std::vector<unsigned> cores;
    for (unsigned core = 0; core < CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &*allowed))
            cores.push_back(core);
    return cores;
}

/// Returns its argument, and throws if that names a core that is not allowed.
std::optional<unsigned> checked_core(std::optional<unsigned> core) {
    if (core && std::ranges::count(allowed_cores(), *core) == 0)
        throw std::invalid_argument(fmt::format("core {} is not one of this process's: {}", *core,
                                                fmt::join(allowed_cores(), ", ")));
    return core;
}

void pin_thread(std::optional<unsigned> core, pthread_t thread) {
    if (!core)
        return;
    cpu_set_t mask;
    CPU_ZERO(&mask);
    CPU_SET(*core, &mask);
    if (const int error = pthread_setaffinity_np(thread, sizeof(mask), &mask))
        throw std::system_error(error, std::generic_category(),
                                fmt::format("cannot move to core {}", *core));
}

/// Lets a thread that the caller has just started run on all allowed cores.
void unpin_new_thread(pthread_t thread) {
    std::optional<cpu_set_t> mask = process_affinity();
    cpu_set_t inherited;
    if (!mask || sched_getaffinity(0, sizeof(inherited), &inherited) != 0)
        return;
    // The main thread may be the pinned one, so the mask is only ever widened.
    CPU_OR(&*mask, &*mask, &inherited);
    if (!CPU_EQUAL(&*mask, &inherited))
        pthread_setaffinity_np(thread, sizeof(*mask), &*mask);
}

spinning_thread_guard::spinning_thread_guard(std::optional<unsigned> core)
    : d_count(core ? spinning_threads_by_core[*core] : d_unpinned_count) {
    ++d_count;
}

} // namespace gr::qec::util
