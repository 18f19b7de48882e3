#pragma once

#include "server/decoder_blocks.h"

// What the server reports. Scripts match the lines on standard output, so those are public.

namespace gr::qec::server {

void print_configured(const service::server_config& config, const server_options& options);
void print_ready(const std::vector<decoder_blocks>& decoders);
void print_counts(const std::vector<decoder_blocks>& decoders, const server_options& options);
void print_latencies(const std::vector<decoder_blocks>& decoders);
/// Of frames that were longer than a slot.
void warn_of_oversize(const std::vector<decoder_blocks>& decoders);
void print_decode(uint32_t id, const service::decoder_view& decoder);

} // namespace gr::qec::server
