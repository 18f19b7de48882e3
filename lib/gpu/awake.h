#pragma once

#include <chrono>
#include <functional>

namespace gr::qec::gpu {

/// Waking a thread takes tens of microseconds, and more in a virtual machine. So a wait that is
/// likely to be short begins with this, which polls until `is_over` or the deadline, and says which
/// came first. At most half the cores do so at once; beyond that it returns false at once.
bool stay_awake(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over);

} // namespace gr::qec::gpu
