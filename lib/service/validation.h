// This file checks the arguments of a block that decodes, without opening a device or planning a
// decoder. GRC calls this after every edit of a flowgraph, which may be drawn for another machine.

#pragma once

#include "service/served_decoder.h"

#include <gnuradio/qec/model/round_options.h>

namespace gr::qec::service {

/// Describes how a block means to use a decoder.
struct decoder_use {
    /// The name and the parameters of the decoder.
    std::string name = "auto";
    parameter_map parameters;
    /// The text that names its device or mesh. Whether this machine has that is not checked.
    std::string device = "auto";
    /// The names of the batch fields that the block outputs.
    std::vector<std::string> outputs{"observables"};
    /// The window options, which are set for a block that decodes a stream of rounds in windows.
    std::optional<round_options> rounds;
    /// The settings of a served decoder, if it is one. Their name, parameters and device are
    /// ignored.
    std::optional<decoder_setup> served;
};

/// Throws std::invalid_argument for a use that the block would refuse on every machine. The errors
/// of a large model take too long to find, so what depends on them is left to the block.
QEC_API void check_decoder_use(const model& model, decoder_use use);

} // namespace gr::qec::service
