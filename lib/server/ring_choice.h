// This file declares how the server chooses the transport of each decoder's ring. A provider is the
// library that implements a transport, such as udp or shm.

#pragma once

#include "config/server_config.h"
#include "server/server_options.h"

#include <gnuradio/qec/gpu/device.h>

namespace gr::qec::server {

/// The provider of one decoder's ring, and the arguments with which the ring is opened.
struct ring_choice {
    /// The provider's name, or the path of its library.
    std::string provider;
    std::vector<std::string> arguments;
    /// The YAML line that named the provider, or else the decoder's line. Errors cite it.
    config::position origin;
    /// Whether a GPU uses the ring, so that its provider must be given --gpu.
    bool is_for_gpu = false;
};

/// Returns the ring of each decoder, in the configuration's order, by CUDA-Q's rules. Throws
/// std::invalid_argument if the command line and the configuration conflict.
std::vector<ring_choice> choose_rings(const config::server_config& config,
                                      const server_options& options);

/// Adds --gpu for `device` to the arguments, if a GPU uses the ring. This is a separate step
/// because a mesh's member is not chosen until the decoder is built.
void add_gpu_argument(ring_choice& ring, gpu::device& device);

/// Throws std::invalid_argument if a slot of this size cannot hold the smallest enqueue request.
void check_slots(uint32_t slot_bytes);

/// Loads the provider, without opening a ring. For one of this project's providers, it also
/// validates the arguments and returns those that would be ignored. Throws std::invalid_argument if
/// the server cannot use the provider or its arguments.
std::vector<std::string> check_provider(const ring_choice& choice);

} // namespace gr::qec::server
