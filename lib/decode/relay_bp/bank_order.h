#pragma once

#include "decode/relay_bp/packed_layout.h"

#include <array>

namespace gr::qec::decode::relay {

/// A slot's bank is its number modulo this, which is also its column's place modulo this.
inline constexpr uint32_t num_banks = 32;

/// Swaps columns within their runs until each check tile's edges are spread evenly over the banks.
/// `tile_of` gives each check's tile.
void even_out_banks(packed_layout& layout, const gpu::sparse_rows& checks_of,
                    const std::vector<uint32_t>& tile_of);

using lane_slots = std::array<std::vector<uint32_t>, warp_lanes>;

/// Gives each lane's slots a step each, with `absent` in the steps left over. No two lanes meet one
/// bank in a step, unless that bank has more slots than there are steps.
lane_slots order_by_banks(const lane_slots& slots, uint32_t num_steps);

} // namespace gr::qec::decode::relay
