#pragma once

#include "server/station.h"

// The server's lines on standard output. Scripts match them, so they are public.

namespace gr::qec::server {

void print_line(const std::string& line);

void print_configured(const service::server_config& config, const invocation& asked);
void print_ready(const std::vector<station>& stations);
void print_counts(const std::vector<station>& stations, const invocation& asked);
void print_latencies(const std::vector<station>& stations);
void print_decode(uint32_t id, const service::decoder_view& decoder);

} // namespace gr::qec::server
