#pragma once

#include "decode/bp/jit/layout.h"
#include "decode/bp/problem.h"
#include "gpu/jit/compiled_kernel.h"

namespace gr::qec::decode::bp::jit {

inline constexpr const char* kernel_name = "fitted_kernel";

/// The text of kernel.cuh and what it includes, which the build puts into the library.
const std::map<std::string, std::string>& kernel_files();

/// Those, with a shape.h for this layout. It holds sizes and no table, so models that differ only
/// in their probabilities share their machine code.
gpu::program program_for(const layout& fitted, const problem& problem, bool is_resident,
                         int compute_capability);

} // namespace gr::qec::decode::bp::jit
