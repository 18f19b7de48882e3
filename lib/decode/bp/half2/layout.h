#pragma once

#include "util/csr_matrix.h"

// Where the packed kernel keeps its messages: one word, or slot, an edge.
//
// Columns are grouped by degree into tiles of 64. Edge k of a tile's column c is in slot
// first + 64 k + c, so a warp updates a tile with wide, regular accesses and no table.
//
// Checks are grouped into tiles too, a warp each. A check takes 1, 2, 4 ... 32 lanes, and each lane
// visits a slot at each step, from a table. Lanes with fewer edges than steps visit padding slots.

namespace gr::qec::decode::bp {

inline constexpr uint32_t warp_lanes = 32;
inline constexpr uint32_t tile_columns = 64;
/// A lane holds its messages in registers, and the kernel is compiled for each multiple of 4.
inline constexpr uint32_t step_multiple = 4;
inline constexpr uint32_t most_steps = 40;
inline constexpr uint32_t most_check_degree = most_steps * warp_lanes;
inline constexpr uint32_t absent = UINT32_MAX;

/// Consecutive column tiles of one degree.
struct alignas(16) column_run {
    uint32_t degree;
    uint32_t first_tile;
    uint32_t end_tile;
    uint32_t first_slot;
};

struct alignas(8) check_tile {
    /// Its lane's slot at step s is visits[32 (first_step + s) + lane].
    uint32_t first_step;
    uint16_t num_steps;
    uint16_t lanes_per_check;
};

struct packed_layout {
    std::vector<column_run> runs;
    /// The column at each place of each tile, or `absent`.
    std::vector<uint32_t> columns;

    std::vector<check_tile> check_tiles;
    /// For each lane of each tile: its check if it is that check's first lane, else `absent`.
    std::vector<uint32_t> checks;
    std::vector<uint32_t> visits;

    uint32_t first_padding_slot = 0;
    uint32_t num_slots = 0;
};

/// `checks_of` lists each column's checks. With `for_banks`, columns and visits are ordered so that
/// the lanes of a step meet different shared-memory banks, nearly always.
packed_layout lay_out(const util::csr_matrix& checks_of, size_t num_checks, bool for_banks);

} // namespace gr::qec::decode::bp
