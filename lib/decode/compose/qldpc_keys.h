#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

/// Our BP, Relay-BP and BP+OSD, by the name and the keys of CUDA-Q's "nv-qldpc-decoder".
decoder_type qldpc_type();

} // namespace gr::qec::decode
