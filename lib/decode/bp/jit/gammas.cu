// Fills the JIT kernel's table of half-precision memory strengths, with a GPU thread for each
// entry. Row 0 stays zero, row 1 is the first leg, and then come each ensemble member's later legs.

#include "decode/bp/jit/tables.h"
#include "gpu/cuda/launch.cuh"

#include <cuda_fp16.h>

namespace gr::qec::decode::bp::jit {

void draw_gammas(gpu::queue& on, const problem_view& problem, const uint32_t* columns,
                 size_t num_positions, size_t num_rows, uint16_t* gammas) {
    gpu::for_each(on, num_rows * num_positions, [=] __device__(size_t index) {
        const uint32_t row = index / num_positions;
        const uint32_t column = columns[index % num_positions];
        if (row == 0 || column == absent)
            return;
        const uint32_t last_leg = problem.legs.last_leg;
        const float gamma =
            row == 1 ? problem.legs.gamma0
                     : problem.gamma((row - 2) / last_leg, (row - 2) % last_leg + 1, column);
        gammas[index] = __half_as_ushort(__float2half_rn(gamma));
    });
}

} // namespace gr::qec::decode::bp::jit
