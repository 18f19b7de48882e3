#pragma once

#include <chrono>
#include <functional>

namespace gr::qec::util {

/// Waking a thread takes tens of microseconds, and more in a virtual machine. So a wait that is
/// likely to be short begins with this, which polls until `is_over` or the deadline, and says
/// whether it is over. If too many threads are in here already, it returns false at once.
bool spin_until(std::chrono::steady_clock::time_point deadline,
                const std::function<bool()>& is_over);

/// Half the cores.
size_t max_spinning_threads();

} // namespace gr::qec::util
