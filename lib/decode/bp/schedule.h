#pragma once

// NVRTC compiles this too, and has no standard headers.

#ifdef __CUDACC_RTC__
#define QEC_HOST_DEVICE __device__
using uint32_t = unsigned;
using uint64_t = unsigned long;
#else
#include <gnuradio/qec/gpu/team.h>

#include <cstdint>
#endif

namespace gr::qec::decode::bp {

/// The parameters that say how legs run and when they stop.
struct schedule {
    uint32_t first_leg_iterations;
    uint32_t leg_iterations;
    uint32_t last_leg;
    /// Fewer than the others' if the budget ends within it.
    uint32_t last_leg_iterations;
    /// Decoding stops once this many legs have converged: after leg 0, and after a later leg.
    uint32_t enough_after_first_leg;
    uint32_t enough;

    /// Otherwise the first leg has a memory strength for each error, as the later ones have.
    bool starts_with_gamma0;
    float gamma0;
    float gamma_low;
    float gamma_span;
    uint64_t seed;
    /// Rows of given memory strengths, with an entry for each of the model's errors.
    uint32_t num_gamma_rows;
    uint32_t gamma_row_length;

    QEC_HOST_DEVICE uint32_t iterations_of(uint32_t leg) const {
        return leg == last_leg ? last_leg_iterations
               : leg == 0      ? first_leg_iterations
                               : leg_iterations;
    }

    /// Decoding ends after that leg if this many have converged.
    QEC_HOST_DEVICE uint32_t enough_after(uint32_t leg) const {
        return leg == last_leg ? 0 : leg == 0 ? enough_after_first_leg : enough;
    }
};

} // namespace gr::qec::decode::bp
