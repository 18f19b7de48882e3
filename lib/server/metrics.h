// This file declares the pages that --metrics serves. Dashboards and alerts rely on the names of
// the metrics and their labels, so those are public. docs/operations.md lists them.

#pragma once

#include "server/monitor.h"
#include "server/net/http_server.h"
#include "server/reloader.h"

namespace gr::qec::server {

/// The parts of a running server that the metrics describe.
struct metric_sources {
    const std::vector<decoder_blocks>& decoders;
    const monitor& watch;
    const reloader& reloads;
    /// The recorder of calls. It is null if the server does not record.
    const recorder* calls;
    /// The time at which the server started, in seconds since 1970.
    double start_time;
    /// The calls with status 0 that the last scrape gave for each ring. Only page_at() uses it.
    std::vector<uint64_t> num_successes = std::vector<uint64_t>(decoders.size());
};

/// Returns the page at /metrics or /healthz, or else one that says that there is none.
page page_at(std::string_view path, metric_sources& server);

} // namespace gr::qec::server
