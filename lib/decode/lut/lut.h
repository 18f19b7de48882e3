#pragma once

// Declares the lookup-table decoders to the registry. Each gives up on a syndrome that its table
// lacks.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns the decoder whose table holds the syndrome of each single error.
decoder_type single_error_lut_type();
/// Returns the decoder whose table holds the syndromes of all sets of up to `lut_error_depth`
/// errors.
decoder_type multi_error_lut_type();

} // namespace gr::qec::decode
