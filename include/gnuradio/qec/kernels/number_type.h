#pragma once

namespace gr::qec {

/// The numbers in a stream. Integers wrap around, so each type also serves its unsigned twin.
enum class number_type { complex64, float32, int32, int16, int8 };

} // namespace gr::qec
