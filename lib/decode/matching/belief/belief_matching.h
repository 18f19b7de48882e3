#pragma once

// Declares the decoder `belief_matching` to the registry.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns the decoder that runs a few sum-product iterations, and matches on their posteriors.
decoder_type belief_matching_type();

} // namespace gr::qec::decode
