#pragma once

// The source text of Relay-BP's JIT kernel, as it is given to NVRTC.

#include "decode/bp/jit/layout.h"
#include "decode/bp/problem.h"
#include "gpu/jit/compiled_kernel.h"

namespace gr::qec::decode::bp::jit {

/// The kernel's symbol in the compiled code.
inline constexpr const char* kernel_name = "relay_bp_jit_kernel";

/// The text of kernel.cuh and the files that it includes, by name. The build puts them into the
/// library.
const std::map<std::string, std::string>& kernel_files();

/// Returns kernel_files(), with a shape.h for this layout. That holds sizes and flags but no table,
/// so models that differ only in their probabilities share their machine code. `is_persistent`
/// selects the persistent kernel for single shots, and not the kernel for batches.
gpu::program program_for(const layout& jit_layout, const problem& problem, bool is_persistent,
                         gpu::generation generation);

} // namespace gr::qec::decode::bp::jit
