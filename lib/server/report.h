#pragma once

#include "server/station.h"

// What the server reports. Scripts match the lines on standard output, so those are public.

namespace gr::qec::server {

void print_configured(const service::server_config& config, const invocation& asked);
void print_ready(const std::vector<station>& stations);
void print_counts(const std::vector<station>& stations, const invocation& asked);
void print_latencies(const std::vector<station>& stations);
/// Of frames that were longer than a slot.
void warn_of_oversize(const std::vector<station>& stations);
void print_decode(uint32_t id, const service::decoder_view& decoder);

} // namespace gr::qec::server
