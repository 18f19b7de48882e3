#pragma once

#include "ring/transport/descriptor.h"

#include <optional>
#include <string>

// What the server sets up for its whole process.

namespace gr::qec::server {

/// Keeps GNU Radio's log off standard output, which scripts read.
void log_to_stderr(const std::optional<std::string>& level);

void catch_signals();
/// Whether SIGINT or SIGTERM has come.
bool should_stop();
/// Whether SIGUSR1 has come since the last time.
bool should_report();

/// Keeps the CPUs out of deep sleep while the result lives. If that fails, it warns.
std::optional<ring::descriptor> hold_dma_latency(const std::string& microseconds);

} // namespace gr::qec::server
