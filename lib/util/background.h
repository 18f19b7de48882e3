// Tasks that nobody waits for at once, such as the compilation of a kernel. The process waits for
// them before it exits.

#pragma once

#include <gnuradio/qec/api.h>

#include <functional>

namespace gr::qec::util {

/// Queues a task on a pool that the whole process shares, and returns at once. The task must not
/// throw. Throws std::system_error if the pool has no thread and cannot start one.
void run_in_background(std::function<void()> task);

/// Returns whether a background task is queued or running.
QEC_API bool has_background_tasks();

/// Waits until no background task is queued or running.
QEC_API void await_background();

} // namespace gr::qec::util
