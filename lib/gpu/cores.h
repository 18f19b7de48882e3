#pragma once

#include <cstddef>
#include <optional>
#include <vector>

namespace gr::qec::gpu {

/// Those that this process may run on.
std::vector<unsigned> allowed_cores();
size_t num_cores();

/// Returns its argument. Throws std::invalid_argument for a core that is not allowed.
std::optional<unsigned> checked_core(std::optional<unsigned> core);

/// Keeps the calling thread on that core, if there is one.
void move_to(std::optional<unsigned> core);

} // namespace gr::qec::gpu
