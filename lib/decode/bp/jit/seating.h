#pragma once

#include "decode/bp/half2/layout.h"

// Who holds what in the fitted kernel.
//
// A check takes 1, 2, 4 ... 32 seats, and 32 seats are a tile. Each lane of a warp has a seat in
// each of that warp's tiles. A column belongs to a seat of its first check, whose thread keeps the
// column's marginal and that edge's message in registers. Only its other edges have slots in shared
// memory, which their thread reads four at a time and their checks one a step.
//
// All seats have the same shape, so that one code serves all warps. A model that one block cannot
// hold is cut into parts, by check, for the blocks of a cluster.

namespace gr::qec::decode::bp::jit {

struct seat_shape {
    /// The slots of each column that a seat holds.
    std::vector<uint32_t> capacities;
    uint32_t num_steps = 1;
    uint32_t most_lanes = 1;

    uint32_t num_owned() const { return capacities.size(); }
    uint32_t first_slot(uint32_t owned) const;
};

/// Enough seats for each check that none has more than `seat_degree` edges.
std::vector<uint32_t> lanes_for(const util::csr_matrix& checks_of, size_t num_checks,
                                uint32_t seat_degree);

seat_shape shape_of(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes);

struct seating {
    /// Seats each part's checks with as few warps as hold them.
    seating(util::csr_matrix rows, std::vector<uint32_t> lanes_of_check,
            const std::vector<uint32_t>& part_of_check, uint32_t parts, uint32_t tiles);

    uint32_t num_threads() const { return warp_lanes * num_warps; }
    uint32_t seats_per_part() const { return num_tiles * num_threads(); }
    uint32_t part_of(uint32_t seat) const { return seat / seats_per_part(); }
    uint32_t thread_of(uint32_t seat) const { return seat % num_threads(); }
    /// Which of its thread's seats it is.
    uint32_t tile_of(uint32_t seat) const { return seat % seats_per_part() / num_threads(); }
    uint32_t slot_quads() const;

    /// The slot of the seat's column `owned`, for the check after its first `edge` others.
    uint32_t slot_of(uint32_t seat, uint32_t owned, uint32_t edge) const;

    /// Moves checks within their tiles, and columns within their seats, until each tile's edges are
    /// spread evenly over the banks. `may_reorder` also changes the order of a column's later
    /// checks.
    void even_out_banks(bool may_reorder);

    util::csr_matrix checks_of;
    std::vector<uint32_t> lanes;
    seat_shape shape;
    uint32_t num_parts;
    /// For each thread.
    uint32_t num_tiles;
    uint32_t num_warps = 1;

    /// Each seat's check, or `absent`, and each check's first seat.
    std::vector<uint32_t> checks;
    std::vector<uint32_t> first_seats;
    /// Each seat's `num_owned()` columns, or `absent`.
    std::vector<uint32_t> columns;
    std::vector<uint32_t> first_slots;
};

} // namespace gr::qec::decode::bp::jit
