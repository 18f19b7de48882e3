// This file declares the lines that the server prints. Scripts match those on standard output, so
// their formats are public. docs/server.md lists them.

#pragma once

#include "server/decoder_blocks.h"

namespace gr::qec::server {

/// Prints the "Configured" line, which gives the number of decoders and the type of the first.
void print_configured(const config::server_config& config, const server_options& options);
/// Prints the METRICS line, which gives the TCP port of --metrics.
void print_metrics_port(uint16_t port);
/// Prints the READY line, which tells clients where the rings are.
void print_ready(const std::vector<decoder_blocks>& decoders);
/// Prints the final counters of the rings and decoders, including those that `options` asks for.
void print_counts(const std::vector<decoder_blocks>& decoders, const server_options& options);
/// Prints a LATENCY line for each ring, with the percentiles of its calls so far.
void print_latencies(const std::vector<decoder_blocks>& decoders);
/// Warns of each ring that refused frames because they were longer than its slots.
void warn_of_oversize(const std::vector<decoder_blocks>& decoders);
/// Prints a [DecoderStats] line for the decode that decoder `id` has just finished. The line may be
/// dropped if standard output is not being read.
void print_decode(uint32_t id, const service::decoder_view& decoder);

} // namespace gr::qec::server
