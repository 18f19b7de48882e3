#pragma once

// Relay-BP (Müller et al., arXiv:2506.01779) is min-sum belief propagation with a memory term, run
// as a sequence of short attempts called legs. Each leg starts from the last one's marginals, with
// new memory strengths, and the lightest solution that any leg finds is the answer.
//
// There are four implementations, among which planning.h chooses:
//
// - reference/ follows the paper, in single or double precision, on the host or a GPU.
// - simd/ decodes a shot in each SIMD lane of the host, with the reference's results.
// - half2/ decodes two shots in each word on a GPU, in half precision.
// - jit/ is compiled at run time for one model's sizes, with the results of half2/.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Describes the decoder "relay_bp" to the registry.
decoder_type relay_bp_type();

} // namespace gr::qec::decode
