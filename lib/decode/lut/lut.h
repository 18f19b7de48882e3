#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

decoder_type single_error_lut_type();
decoder_type multi_error_lut_type();

} // namespace gr::qec::decode
