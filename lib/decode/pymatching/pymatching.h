#pragma once

// Declares the decoder `pymatching` to the registry, and lends its matchers to the CPU fallback of
// the decoder `matching`.

#include "decode/api/decoder.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode {

/// Returns the decoder that runs PyMatching's sparse blossom on the host, with a matcher for each
/// thread.
decoder_type pymatching_type();

/// Decodes a batch of one shot in host memory. Only one thread at a time may call it. If the
/// batch has a stop flag, raising that ends the call at once, with no output written.
using shot_matcher = std::function<void(const batch& one_shot)>;
/// Makes a new matcher, which has its own copy of the graph.
using matcher_factory = std::function<shot_matcher()>;

/// Returns a factory of matchers for uncorrelated matching on those edges of the model.
matcher_factory make_matcher_factory(const error_model& model, const error_mechanisms& edges);

} // namespace gr::qec::decode
