#pragma once

// A cache of Relay-BP's memory strengths (gammas) for the SIMD implementation.

#include "decode/bp/simd/layout.h"

#include <mutex>

namespace gr::qec::decode::bp::simd {

/// Each leg's memory strengths, in the order of the layout's columns. Drawing them costs as much as
/// dozens of iterations, so those of the early legs are kept from their first use. Threads may
/// share it.
class gamma_rows {
public:
    /// `problem` and `graph` must outlive this object.
    gamma_rows(const problem_view& problem, const layout& graph, size_t num_members);

    /// Writes the strengths of that ensemble member and leg, `stride` floats apart.
    void copy(uint32_t member, uint32_t leg, float* into, size_t stride);

private:
    /// Does the same without the cache.
    void draw(uint32_t member, uint32_t leg, float* into, size_t stride) const;

    const problem_view& d_problem;
    const std::vector<uint32_t>& d_columns;
    /// The legs below this number are cached.
    const size_t d_kept_legs;
    /// A flag for each row of `d_kept`, which has a row for each member and cached leg.
    std::vector<std::once_flag> d_drawn;
    const std::unique_ptr<float[]> d_kept;
};

} // namespace gr::qec::decode::bp::simd
