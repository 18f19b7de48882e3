#pragma once

#include "decode/api/decoder.h"
#include "model/dem/error_model.h"

namespace gr::qec::decode {

/// PyMatching's sparse blossom, with a matcher for each thread.
decoder_type pymatching_type();

/// Decodes a batch of one shot in host memory, on one thread at a time.
using shot_matcher = std::function<void(const batch& one_shot)>;
using matcher_maker = std::function<shot_matcher()>;

/// Plain matching on those edges of the model.
matcher_maker pymatching_for(const error_model& model, const mechanisms& edges);

} // namespace gr::qec::decode
