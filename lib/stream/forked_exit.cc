// This file lets a forked child exit.
//
// If GNU Radio is built with Thrift, as Debian's is, loading it starts a server's threads even when
// ControlPort is off. A static destructor waits for them, for ever in a child that lacks them. So a
// child leaves before that. Exit handlers run in the reverse order of their registration, and all
// that were registered after this library was loaded still run.

#include <gnuradio/config.h>

#ifdef GR_RPCSERVER_THRIFT

#include <pthread.h>

#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <optional>

namespace gr::qec::stream {
namespace {

/// The status with which a forked child is exiting. It stays empty in the first process.
std::optional<int> child_exit_status;

void leave_if_child() {
    if (!child_exit_status)
        return;
    std::cout.flush();
    std::fflush(nullptr);
    std::_Exit(*child_exit_status);
}

/// Only on_exit() tells its handler the status. That handler would outlive this library if it were
/// unloaded, so only children register it.
const bool is_child_exit_guarded = [] {
    std::atexit(leave_if_child);
    return pthread_atfork(nullptr, nullptr, [] {
               on_exit([](int status, void* /*unused*/) { child_exit_status = status; }, nullptr);
           }) == 0;
}();

} // namespace
} // namespace gr::qec::stream

#endif
