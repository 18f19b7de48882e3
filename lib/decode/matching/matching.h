#pragma once

// Declares the decoder `matching` to the registry.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Returns our own exact minimum-weight perfect matching, which runs on a GPU or on the host. It
/// rounds weights to the same integers as PyMatching does.
decoder_type matching_type();

} // namespace gr::qec::decode
