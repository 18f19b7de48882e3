#pragma once

// Where the half2 kernel and the single-precision kernel keep their messages. Each edge has one
// 32-bit word, called a slot, which holds the message in one direction and then the other.
//
// Columns are grouped by degree into tiles of 64, and a column's position is its index in that
// order. Edge k of a tile's column c is in slot first + 64 k + c, so a warp updates a tile with
// wide, regular accesses and no table.
//
// Checks are grouped into tiles too, which take a warp each. A check takes 1, 2, 4 ... 32 lanes,
// and in each step each lane reads one slot, which a table gives. Lanes with fewer edges than steps
// read padding slots, which come after the columns' slots.

#include "util/csr_matrix.h"

#include <functional>
#include <optional>

namespace gr::qec::decode::bp {

inline constexpr uint32_t warp_lanes = 32;
inline constexpr uint32_t tile_columns = 64;
/// A lane holds its messages in registers, so the check update is compiled for each multiple of
/// this many steps, up to `max_steps`.
inline constexpr uint32_t step_multiple = 4;
inline constexpr uint32_t max_steps = 40;
inline constexpr uint32_t max_check_degree = max_steps * warp_lanes;
/// Stands for no column, no check, no slot or no shot.
inline constexpr uint32_t absent = UINT32_MAX;

/// Consecutive column tiles of one degree. `end_tile` is the tile after the last.
struct alignas(16) column_run {
    uint32_t degree;
    uint32_t first_tile;
    uint32_t end_tile;
    uint32_t first_slot;
};

/// The checks that one warp updates together.
struct alignas(8) check_tile {
    /// A lane's slot in step s is check_slots[32 (first_step + s) + lane].
    uint32_t first_step;
    uint16_t num_steps;
    uint16_t lanes_per_check;
};

/// The arrangement of one graph, in the host's memory.
struct half2_layout {
    std::vector<column_run> runs;
    /// The column at each position, or `absent` where a tile is not full.
    std::vector<uint32_t> columns;

    std::vector<check_tile> check_tiles;
    /// For each lane of each tile, the check whose first lane it is, or `absent`.
    std::vector<uint32_t> checks;
    /// The slot of each lane in each step of each tile. No slot appears twice.
    std::vector<uint32_t> check_slots;

    uint32_t first_padding_slot = 0;
    uint32_t num_slots = 0;
};

/// Arranges the graph in which `checks_of` lists each column's checks. With `for_banks`, it orders
/// columns and steps so that the lanes of a step nearly always use different banks of shared
/// memory.
half2_layout lay_out(const util::csr_matrix& checks_of, size_t num_checks, bool for_banks);

/// The layout for a kernel that keeps its slots in shared memory and numbers them with 16 bits, or
/// nothing if `fits` accepts none. It is ordered for the banks, unless the padding of that is too
/// much.
std::optional<half2_layout>
lay_out_in_shared_memory(const util::csr_matrix& checks_of, size_t num_checks,
                         const std::function<bool(const half2_layout&)>& fits);

/// Packs `check_slots` so that a word holds a lane's 16-bit slots for two consecutive steps.
std::vector<uint32_t> two_steps_a_word(const std::vector<uint32_t>& check_slots);

} // namespace gr::qec::decode::bp
