// This file declares the settings that the server applies to its whole process: logging, signal
// handlers and the CPUs' wake-up latency.

#pragma once

#include "ring/common/file_descriptor.h"

#include <optional>
#include <string>

namespace gr::qec::server {

/// Sends GNU Radio's log to standard error, through print_log_line(), because scripts parse
/// standard output. `level` is the value of CUDAQ_LOG_LEVEL. If it is absent or unknown, the level
/// is "info", and an unknown one gets a warning.
void log_to_stderr(const std::optional<std::string>& level);

/// Installs the handlers behind the should_ functions, and ignores SIGPIPE and SIGXFSZ. A few
/// seconds after should_stop() has become true, the process exits even if something is stuck.
void catch_signals();
/// Does what SIGTERM does.
void request_stop();
/// Records that only cleaning up is left, so that a forced exit has this status and is no error.
void set_final_status(int status);
/// Returns whether SIGINT or SIGTERM has been received, or request_stop() called.
bool should_stop();
/// Returns whether SIGUSR1 has been received since the last call.
bool should_report();
/// Returns whether SIGHUP has been received since the last call.
bool should_reload();

/// Keeps the CPUs out of sleep states that take longer than `microseconds` to leave, for as long as
/// the returned descriptor is open. If that fails, it warns and returns nothing.
std::optional<ring::file_descriptor> hold_dma_latency(const std::string& microseconds);

} // namespace gr::qec::server
