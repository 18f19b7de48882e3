#pragma once

#include <chrono>
#include <functional>

namespace gr::qec::gpu {

/// Waking a thread takes tens of microseconds, and more in a virtual machine. So a wait that is
/// likely to be short begins with this, which polls until `is_over` or the deadline, and says
/// whether it is over. If too many threads are in here already, it returns false at once.
bool stay_awake(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over);

/// Half the cores.
size_t most_awake_threads();

} // namespace gr::qec::gpu
