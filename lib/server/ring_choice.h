#pragma once

#include "config/config.h"
#include "server/server_options.h"

#include <gnuradio/qec/gpu/device.h>

namespace gr::qec::server {

struct ring_choice {
    std::string provider;
    std::vector<std::string> arguments;
    /// What named the provider, or else the decoder.
    service::position origin;
    bool is_for_gpu = false;
};

/// Each decoder's provider and arguments, by CUDA-Q's rules. Throws std::invalid_argument if the
/// command line and the configuration conflict.
std::vector<ring_choice> choose_rings(const service::server_config& config,
                                      const server_options& options);

/// Tells a ring that is for a GPU the one that its decoder took, which in a mesh is not known until
/// the decoder is built.
void add_gpu_argument(ring_choice& ring, gpu::device& device);

/// Throws std::invalid_argument if a slot cannot hold an enqueue.
void check_slots(uint32_t slot_bytes);

/// Loads the provider. If it is one of ours, also reads its arguments, and returns those that it
/// would ignore. It opens no ring.
std::vector<std::string> check_provider(const ring_choice& choice);

} // namespace gr::qec::server
