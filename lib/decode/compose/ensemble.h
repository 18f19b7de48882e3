#pragma once

// The decoder "ensemble", which comes close to the most likely error on any model. Many small
// decoders with perturbed priors each find a solution, and synthesis combines their best parts.
// ensemble_driver.h describes how they are run.

#include "decode/api/decoder.h"

namespace gr::qec::decode {

decoder_type ensemble_type();

} // namespace gr::qec::decode
