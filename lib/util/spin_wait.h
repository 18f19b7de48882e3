// Busy-waiting for the start of a wait that is likely to be short. Waking a sleeping thread takes
// tens of microseconds, and more in a virtual machine, so such a wait polls before it sleeps.

#pragma once

#include <chrono>
#include <functional>

namespace gr::qec::util {

/// Tells the CPU that this thread is spinning, so that it takes less from the other hardware thread
/// of the same core.
inline void relax_cpu() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// Polls `is_over` until it returns true or the deadline passes, and returns whether the wait is
/// over. If max_spinning_threads() threads are spinning already, it returns false without polling.
bool spin_until(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over);

/// Returns how many threads may be in spin_until() at once. That is half of the allowed CPU cores,
/// rounded down, so no thread spins on a single core.
size_t max_spinning_threads();

} // namespace gr::qec::util
