#pragma once

#include "util/cpu_cores.h"

#include <cstddef>
#include <functional>

namespace gr::qec::util {

/// Calls `body(thread, index)` for every index below `count`, on at most `max_threads` threads.
/// Threads draw `grain` indices at a time, so slow ones even out.
/// Throws the first error, after all threads have ended.
void parallel_for(size_t count, size_t grain, size_t max_threads,
                  const std::function<void(size_t thread, size_t index)>& body);

} // namespace gr::qec::util
