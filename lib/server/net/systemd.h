// Tells systemd how the server is doing, by the protocol of sd_notify(3).

#pragma once

#include <chrono>
#include <optional>
#include <string>

namespace gr::qec::server {

/// Sends lines such as "READY=1" to the socket that NOTIFY_SOCKET names, without waiting. It does
/// nothing if that variable is unset, or the socket does not take them. Any thread may call it.
void notify_systemd(const std::string& lines);

/// Returns the time within which systemd wants each "WATCHDOG=1" from this process, if it does.
std::optional<std::chrono::microseconds> watchdog_period();

} // namespace gr::qec::server
