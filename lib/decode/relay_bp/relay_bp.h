#pragma once

#include "decode/decoder.h"

namespace gr::qec::decode {

/// Relay-BP (Müller et al., arXiv:2506.01779): min-sum belief propagation with a memory term, run
/// as a chain of short attempts called legs.
factory relay_bp_factory();

} // namespace gr::qec::decode
