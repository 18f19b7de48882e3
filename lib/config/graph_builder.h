// This file turns a decoder's `task_graph` into a served decoder, in the same two steps as
// decoder_builder.h does for any other entry.

#pragma once

#include "config/decoder_builder.h"
#include "service/shot_node.h"

namespace gr::qec::config {

/// Loads the decoder of each node that has one. The result has the entry's own setup, and the first
/// such node's model and type.
configured_decoder load_task_graph(const decoder_config& config, service::decoder_setup setup,
                                   std::vector<std::string>& warnings);

/// Plans each node on that device, and checks that the nodes fit together.
service::node_graph plan_task_graph(const decoder_config& config, const configured_decoder& loaded,
                                    gpu::device& device);

/// Plans the graph on the setup's device, and returns the decoder that serves it.
std::shared_ptr<service::served_decoder> build_task_graph(const decoder_config& config,
                                                          const configured_decoder& loaded,
                                                          service::decoder_setup setup);

} // namespace gr::qec::config
