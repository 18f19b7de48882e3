#pragma once

// Declares the decoder `pymatching` to the registry.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns the decoder that runs PyMatching's sparse blossom on the host, with a matcher for each
/// thread.
decoder_type pymatching_type();

} // namespace gr::qec::decode
