#pragma once

#include "decode/api/decoder.h"

namespace gr::qec::decode {

factory single_error_lut_factory();
factory multi_error_lut_factory();

} // namespace gr::qec::decode
