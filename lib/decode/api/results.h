#pragma once

#include <cstdint>

namespace gr::qec::decode {

/// The status of a shot that the decoder was stopped in.
inline constexpr uint8_t unfinished = 0xFF;

} // namespace gr::qec::decode
