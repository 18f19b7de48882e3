#pragma once

// The schedule of Relay-BP. Decoding is a sequence of legs, numbered from 0. A leg is one run of
// belief propagation that ends when it converges or reaches its iteration limit. Gamma is a
// column's memory strength: the weight that its last marginal has beside its prior.
//
// NVRTC compiles this file too, and has no standard headers.

#ifdef __CUDACC_RTC__
#define QEC_HOST_DEVICE __device__
using uint32_t = unsigned;
using uint64_t = unsigned long;
#else
#include <gnuradio/qec/gpu/team.h>

#include <cstdint>
#endif

namespace gr::qec::decode::bp {

/// The parameters that say how legs run and when decoding stops.
struct schedule {
    /// The iteration limits of leg 0 and of the later legs.
    uint32_t first_leg_iterations;
    uint32_t leg_iterations;
    /// The number of the last leg, which is 0 for ordinary belief propagation.
    uint32_t last_leg;
    /// The last leg's limit. It is lower than the others if the iteration budget ends within it.
    uint32_t last_leg_iterations;
    /// Decoding stops after leg 0 if this many legs have converged.
    uint32_t solutions_needed_after_first_leg;
    /// Decoding stops after a later leg if this many legs have converged.
    uint32_t solutions_needed;

    /// Whether all columns have the strength `gamma0` in leg 0. Otherwise each has its own, as in
    /// the later legs.
    bool starts_with_gamma0;
    float gamma0;
    /// Random memory strengths are uniform from `gamma_low` to `gamma_low + gamma_span`.
    float gamma_low;
    float gamma_span;
    uint64_t seed;
    /// The number of rows of memory strengths that the user gave, or 0 for random ones.
    uint32_t num_gamma_rows;
    /// The length of such a row, which has an entry for each of the model's errors.
    uint32_t gamma_row_length;

    /// The iteration limit of that leg.
    QEC_HOST_DEVICE uint32_t iterations_of(uint32_t leg) const {
        return leg == last_leg ? last_leg_iterations
               : leg == 0      ? first_leg_iterations
                               : leg_iterations;
    }

    /// Decoding ends after that leg if this many legs have converged.
    QEC_HOST_DEVICE uint32_t solutions_needed_after(uint32_t leg) const {
        return leg == last_leg ? 0 : leg == 0 ? solutions_needed_after_first_leg : solutions_needed;
    }
};

} // namespace gr::qec::decode::bp
