#pragma once

// Declares the decoder "relay_bp", which is Relay-BP with an optional predecoder for easy shots.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns the decoder "relay_bp" as users know it. That is relay_bp_type() with the parameter
/// `predecoder`, which puts a quick stage for easy shots in front of it.
decoder_type predecoded_relay_bp_type();

} // namespace gr::qec::decode
