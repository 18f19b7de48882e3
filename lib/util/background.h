#pragma once

#include <gnuradio/qec/api.h>

#include <functional>

namespace gr::qec::util {

/// Runs on a thread of its own, which the process waits for before it exits. It must not throw.
void run_in_background(std::function<void()> task);

/// Until no such task is left.
QEC_API void await_background();

} // namespace gr::qec::util
