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

/// Returns the number of allowed cores, or that of the machine's cores if those cannot be listed.
QEC_API size_t num_cores();

/// Returns its argument. Throws std::invalid_argument if that names a core that is not allowed.
std::optional<unsigned> checked_core(std::optional<unsigned> core);

/// Pins a thread to a CPU core. Does nothing if `core` is empty. Throws std::system_error if the
/// system refuses.
QEC_API void move_to(std::optional<unsigned> core, pthread_t thread = pthread_self());

/// Lets a thread that the caller has just started run on all allowed cores. A new thread inherits
/// its creator's affinity, so it would otherwise share the one core of a creator that is pinned.
/// If the system refuses, the thread stays where it is.
void unpin_new_thread(pthread_t thread);

/// Records, for as long as it lives, that a thread is spinning on a CPU core. Threads that are
/// pinned to the same core can then notice one another, and take turns.
class core_claim {
public:
    /// An empty `core` stands for a thread that is not pinned, whose claim is never shared.
    explicit core_claim(std::optional<unsigned> core);
    core_claim(const core_claim&) = delete;
    core_claim& operator=(const core_claim&) = delete;
    ~core_claim() { --d_count; }

    /// Returns whether another thread of this process has a claim on the same core.
    bool is_shared() const { return d_count.load(std::memory_order_relaxed) > 1; }

private:
    /// A claim without a core counts itself here.
    std::atomic<unsigned> d_unpinned_count{0};
    /// The number of claims on the core, this one included.
    std::atomic<unsigned>& d_count;
};

} // namespace gr::qec::util
