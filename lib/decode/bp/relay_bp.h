#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Relay-BP (Müller et al., arXiv:2506.01779): min-sum belief propagation with a memory term, run
/// as a chain of short attempts called legs.
factory relay_bp_factory();

/// The same decoder, and plain BP, behind the keys of CUDA-Q's "nv-qldpc-decoder".
factory qldpc_factory();

} // namespace gr::qec::decode
