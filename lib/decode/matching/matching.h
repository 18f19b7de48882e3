#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Exact minimum-weight perfect matching on either back end, on PyMatching's integer weights.
factory matching_factory();

} // namespace gr::qec::decode
