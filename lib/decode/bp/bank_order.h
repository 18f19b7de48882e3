#pragma once

#include "decode/bp/half2/layout.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace gr::qec::decode::bp {

/// A slot's bank is its number modulo this, which is also its column's place modulo this.
inline constexpr uint32_t num_banks = 32;

/// Swaps columns within their runs until each check tile's edges are spread evenly over the banks.
/// `tile_of` gives each check's tile.
void even_out_banks(packed_layout& layout, const util::csr_matrix& checks_of,
                    const std::vector<uint32_t>& tile_of);

using lane_slots = std::array<std::vector<uint32_t>, warp_lanes>;

/// Gives each lane's slots a step each, with `absent` in the steps left over. No two lanes meet one
/// bank in a step, unless that bank has more slots than there are steps.
lane_slots order_by_banks(lane_slots slots, uint32_t num_steps);

/// Hands out padding slots, each in a bank that its step does not meet yet.
class padding {
public:
    explicit padding(uint32_t first_slot) : d_first_slot(first_slot) {}

    void fill(std::span<uint32_t> step) {
        std::bitset<num_banks> is_met;
        for (const uint32_t slot : step)
            if (slot != absent)
                is_met.set(slot % num_banks);
        for (uint32_t& slot : step) {
            if (slot != absent)
                continue;
            uint32_t best = absent;
            for (uint32_t bank = 0; bank < num_banks; ++bank)
                if (!is_met[bank] && (best == absent || d_used[bank] < d_used[best]))
                    best = bank;
            is_met.set(best);
            slot = d_first_slot + num_banks * d_used[best]++ + best;
        }
    }

    uint32_t end_slot() const { return d_first_slot + num_banks * std::ranges::max(d_used); }

private:
    uint32_t d_first_slot;
    std::array<uint32_t, num_banks> d_used{};
};

} // namespace gr::qec::decode::bp
