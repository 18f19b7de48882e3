// The interface of a plan for a batch of FFTs, and cuFFT's implementation of it.

#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Transforms rows of complex floats, without normalising them. A plan owns scratch memory, so only
/// one queue at a time may use it, and it must outlive that work.
class fft_plan {
public:
    virtual ~fft_plan() = default;

    /// Enqueues the transforms of `num_rows` rows, which is at most the number that was planned. It
    /// may transform as many as were planned, so both arrays must hold that many. They must not
    /// overlap.
    virtual void enqueue(queue& on, const void* in, void* out, size_t num_rows) = 0;
};

/// Plans `num_rows` transforms of `size` numbers with cuFFT. It is defined only in a build with
/// CUDA. Throws std::runtime_error if cuFFT is not installed, or fails.
std::unique_ptr<fft_plan> make_cufft_plan(device& gpu, int size, int num_rows, bool is_forward);

} // namespace gr::qec::gpu
