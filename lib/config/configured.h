#pragma once

#include "config/config.h"
#include "config/cudaq_export.h"
#include "service/served_decoder.h"

// From a decoder's configuration to the decoder. What is wrong is refused with its position.

namespace gr::qec::service {

struct configured_decoder {
    qec::model model;
    /// Null for a sliding_window.
    const decode::decoder_type* kind;
    /// All but the device.
    service::decoder_setup setup;
};

/// Reads the files that it names, which are relative to the configuration's folder. Adds a warning
/// for each argument that changes nothing.
configured_decoder load(const decoder_config& config, std::vector<std::string>& warnings);

/// How many decoders each device has been given.
using device_loads = std::map<const gpu::device*, size_t>;

/// Of a mesh, it takes the member that has the fewest.
std::shared_ptr<service::served_decoder>
build(const decoder_config& config, const configured_decoder& loaded, device_loads& loads);

/// Runs the step, and gives what it refuses the position of the argument at fault, or else this.
template <class Step>
auto blaming(const decoder_config& config, const std::string& key, Step step) {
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

} // namespace gr::qec::service
