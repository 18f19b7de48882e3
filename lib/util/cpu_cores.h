// Finds the CPU cores that this process may use, and pins threads to them.

#pragma once

#include <gnuradio/qec/api.h>

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <optional>
#include <vector>

namespace gr::qec::util {

/// Returns the CPU cores that this process may run on, in rising order. They are those of its main
/// thread, so the answer is the same on a pinned thread. Throws std::system_error on failure.
QEC_API std::vector<unsigned> allowed_cores();

/// Returns how many threads can run at once. That is the number of allowed cores, or a container's
/// CPU quota, rounded up, if that is less.
QEC_API size_t num_cores();

/// Returns its argument. Throws std::invalid_argument if that names a core that is not allowed.
std::optional<unsigned> checked_core(std::optional<unsigned> core);

/// Pins a thread to a CPU core. Does nothing if `core` is empty. Throws std::system_error if the
/// system refuses.
QEC_API void pin_thread(std::optional<unsigned> core, pthread_t thread = pthread_self());

/// Lets a thread that the caller has just started run on all allowed cores. A new thread inherits
/// its creator's affinity, so it would otherwise share the one core of a creator that is pinned.
/// If the system refuses, the thread stays where it is.
void unpin_new_thread(pthread_t thread);

/// Records, for as long as it lives, that a thread is spinning on a CPU core. Threads that are
/// pinned to the same core can then notice one another, and take turns.
class spinning_thread_guard {
public:
    /// An empty `core` stands for a thread that is not pinned, which never counts as sharing.
    explicit spinning_thread_guard(std::optional<unsigned> core);
    spinning_thread_guard(const spinning_thread_guard&) = delete;
    spinning_thread_guard& operator=(const spinning_thread_guard&) = delete;
    ~spinning_thread_guard() { --d_count; }

    /// Returns whether another thread of this process is spinning on the same core.
    bool is_core_shared() const { return d_count.load(std::memory_order_relaxed) > 1; }

private:
    /// A guard without a core counts itself here.
    std::atomic<unsigned> d_unpinned_count{0};
    /// The number of guards on the core, this one included.
    std::atomic<unsigned>& d_count;
};

} // namespace gr::qec::util
