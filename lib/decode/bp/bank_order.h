#pragma once

// Avoids bank conflicts in the check phase of the half-precision kernels. A slot is the word of
// shared memory that holds an edge's message. In each step, the 32 lanes of a warp read one slot
// each, which takes a single access if those slots are all in different banks. A check tile is a
// group of checks that one warp updates together.

#include "decode/bp/half2/layout.h"

#include <algorithm>
#include <array>
#include <bitset>

namespace gr::qec::decode::bp {

/// A slot's bank is its number modulo this. In the half2 layout, that is also its column's position
/// modulo this.
inline constexpr uint32_t num_banks = 32;

/// Swaps columns of one degree until each check tile's edges are spread evenly over the banks.
/// `checks_of` lists each column's checks, and `tile_of` gives each check's tile.
void even_out_banks(half2_layout& layout, const util::csr_matrix& checks_of,
                    const std::vector<uint32_t>& tile_of);

/// A list of slots for each lane of a warp.
using lane_slots = std::array<std::vector<uint32_t>, warp_lanes>;

/// Gives each lane's slots a step each, with `absent` in the steps left over. No two lanes use the
/// same bank in a step, unless that bank has more slots than there are steps. No lane may have more
/// slots than that.
lane_slots order_by_banks(lane_slots slots, uint32_t num_steps);

/// Hands out padding slots, which a lane reads in the steps where it has no edge. Each is handed
/// out once.
class padding {
public:
    /// `first_slot` must be a multiple of `num_banks`.
    explicit padding(uint32_t first_slot) : d_first_slot(first_slot) {}

    /// Replaces each `absent` among one step's slots by padding, in a bank that the step does not
    /// use yet.
    void fill(std::span<uint32_t> step) {
        std::bitset<num_banks> is_bank_used;
        for (const uint32_t slot : step)
            if (slot != absent)
                is_bank_used.set(slot % num_banks);
        for (uint32_t& slot : step) {
            if (slot != absent)
                continue;
            uint32_t best = absent;
            for (uint32_t bank = 0; bank < num_banks; ++bank)
                if (!is_bank_used[bank] && (best == absent || d_used[bank] < d_used[best]))
                    best = bank;
            is_bank_used.set(best);
            slot = d_first_slot + num_banks * d_used[best]++ + best;
        }
    }

    /// The slot after the last row of padding that has been handed out.
    uint32_t end_slot() const { return d_first_slot + num_banks * std::ranges::max(d_used); }

private:
    uint32_t d_first_slot;
    /// The number of slots handed out in each bank.
    std::array<uint32_t, num_banks> d_used{};
};

} // namespace gr::qec::decode::bp
