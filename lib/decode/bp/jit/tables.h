#pragma once

#include "decode/bp/jit/layout.h"
#include "decode/bp/problem.h"

namespace gr::qec::decode::bp::jit {

/// The memory strengths of all legs and chains, for one place of a layout.
size_t num_gamma_rows(const problem& problem);

model_tables upload(const layout& fitted, const problem& problem, gpu::device& device,
                    gpu::arena& into);

shot_tables tables_of(const batch& shots);

/// Enqueues the filling of `gammas` for these places' columns.
void draw_gammas(gpu::queue& on, const problem_view& problem, const uint32_t* columns,
                 size_t num_places, size_t num_rows, uint16_t* gammas);

} // namespace gr::qec::decode::bp::jit
