#pragma once

// Builds the arguments of Relay-BP's JIT kernel from a layout, a problem and a batch.

#include "decode/bp/jit/layout.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp::jit {

/// The rows of the table of memory strengths: one of zeros, one for the first leg, and one for each
/// later leg of each ensemble member.
size_t num_gamma_rows(const problem& problem);

/// Copies the layout and the problem into the arena, and waits while the GPU draws the memory
/// strengths.
model_tables upload(const layout& jit_layout, const problem& problem, gpu::device& device,
                    gpu::arena& into);

/// The batch, in the form that NVRTC can compile.
shot_tables tables_of(const batch& shots);

/// Enqueues the filling of the table `gammas`, which must start as zeros. `columns` is on the
/// device, and has the column at each position of a row, or `absent`.
void draw_gammas(gpu::queue& on, const problem_view& problem, const uint32_t* columns,
                 size_t num_positions, size_t num_rows, uint16_t* gammas);

} // namespace gr::qec::decode::bp::jit
