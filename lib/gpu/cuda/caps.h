#pragma once

// Two environment variables make a GPU pass for a smaller one, so that the paths which such cards
// take can be tested and timed. Both functions throw std::invalid_argument for a bad value.

#include <cstddef>

namespace gr::qec::gpu {

/// Returns a block's shared memory, lowered to GR_QEC_MAX_SHARED_KIB.
size_t capped_shared_bytes(size_t actual);

/// Returns a compute capability, such as 90 for 9.0, lowered to GR_QEC_MAX_COMPUTE_CAPABILITY.
int capped_compute_capability(int actual);

} // namespace gr::qec::gpu
