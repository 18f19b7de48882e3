#pragma once

#include "decode/decoder.h"

namespace gr::qec::decode {

/// PyMatching's sparse blossom, with a matcher for each thread.
factory pymatching_factory();

} // namespace gr::qec::decode
