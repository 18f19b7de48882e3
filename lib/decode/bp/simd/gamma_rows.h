#pragma once

#include "decode/bp/simd/layout.h"

#include <mutex>

namespace gr::qec::decode::bp::simd {

/// Each leg's memory strengths, by place. Drawing them costs as much as dozens of iterations, so
/// those of the early legs are kept from their first use. Threads may share it.
class gamma_rows {
public:
    gamma_rows(const problem_view& problem, const layout& graph, size_t num_chains);

    /// Writes them `stride` floats apart.
    void copy(uint32_t chain, uint32_t leg, float* into, size_t stride);

private:
    void draw(uint32_t chain, uint32_t leg, float* into, size_t stride) const;

    const problem_view& d_problem;
    const std::vector<uint32_t>& d_columns;
    const size_t d_kept_legs;
    std::vector<std::once_flag> d_drawn;
    const std::unique_ptr<float[]> d_kept;
};

} // namespace gr::qec::decode::bp::simd
