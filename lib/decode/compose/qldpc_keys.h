#pragma once

// The decoder "nv-qldpc-decoder", with which a configuration that was written for CUDA-Q runs here.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Describes it to the registry. It is our own BP, Relay-BP and BP+OSD, under the name and the keys
/// of CUDA-Q's decoder.
decoder_type qldpc_type();

} // namespace gr::qec::decode
