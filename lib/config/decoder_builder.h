// This file turns one decoder's entry in the server's configuration into a served decoder, in two
// steps: loading reads its model and needs no device, and building plans it on one. Both throw
// std::invalid_argument with the position of the key that is at fault.

#pragma once

#include "config/server_config.h"
#include "service/served_decoder.h"

namespace gr::qec::config {

/// A decoder's model and setup, which are ready to be built.
struct configured_decoder {
    qec::model model;
    /// The type of decoder that the entry names. It is null for a sliding_window.
    const decode::decoder_type* kind;
    /// The settings of the served decoder, which are complete except for the device.
    service::decoder_setup setup;
    /// For a task graph, the decoder of each node that has one.
    std::vector<configured_decoder> node_decoders;
};

/// Reads the entry's model, whose path is relative to the configuration's folder, and works out its
/// setup. It adds a warning for each argument that has no effect.
configured_decoder load_decoder(const decoder_config& config, std::vector<std::string>& warnings);

/// The number of decoders that have been built on each device.
using device_loads = std::map<const gpu::device*, size_t>;

/// Plans the decoder on the entry's device, and counts it in `loads`. If the entry names a mesh, it
/// takes the member that has the fewest decoders.
std::shared_ptr<service::served_decoder>
build_decoder(const decoder_config& config, const configured_decoder& loaded, device_loads& loads);

/// Returns `step()`, and adds a position to what that refuses. A bad_parameter gets the position of
/// its parameter, and any other std::invalid_argument gets that of `key`.
template <class Step>
auto with_error_context(const decoder_config& config, const std::string& key, Step step) {
    try {
        return step();
    } catch (const decode::bad_parameter& error) {
        const std::string argument =
            error.name.starts_with("windows.") ? error.name : argument_key(error.name);
        config.at(config.keys.contains(argument) ? argument : "decoder_custom_args")
            .refuse(error.what());
    } catch (const std::invalid_argument& error) {
        config.at(key).refuse(error.what());
    }
}

} // namespace gr::qec::config
