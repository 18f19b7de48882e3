#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Exact minimum-weight perfect matching on either back end, on PyMatching's integer weights.
decoder_type matching_type();

} // namespace gr::qec::decode
