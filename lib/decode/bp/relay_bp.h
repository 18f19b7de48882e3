#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Relay-BP (Müller et al., arXiv:2506.01779): min-sum belief propagation with a memory term, run
/// as a chain of short attempts called legs.
decoder_type relay_bp_type();

} // namespace gr::qec::decode
