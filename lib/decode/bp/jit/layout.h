#pragma once

#include "decode/bp/jit/arguments.h"
#include "decode/bp/jit/seating.h"

// A block's shared memory, in this order:
//
// - The columns' slots. Those that no check visits are zeroed in each check phase.
// - Padding, for the steps that a seat has to spare. It is refilled in each column phase.
// - In a cluster, ghosts of other blocks' slots.

namespace gr::qec::decode::bp::jit {

/// For each part, rows of a number for each thread. All parts have as many.
class thread_table {
public:
    thread_table() = default;
    /// Pads each part's list to whole rows, and to the length of the longest.
    thread_table(const std::vector<std::vector<uint32_t>>& of_part, uint32_t num_threads,
                 uint32_t filler);

    uint32_t num_rows() const { return d_num_rows; }
    uint32_t at(uint32_t part, uint32_t row, uint32_t thread) const {
        return words[(size_t{part} * d_num_rows + row) * d_num_threads + thread];
    }
    /// With two rows in each word.
    std::vector<uint32_t> paired(uint32_t filler) const;

    std::vector<uint32_t> words;

private:
    uint32_t d_num_threads = 1;
    uint32_t d_num_rows = 0;
};

struct layout {
    explicit layout(seating chosen);

    uint32_t num_places() const;
    uint32_t place_of(uint32_t seat, uint32_t owned) const;

    seating seats;
    /// A row for each step of each tile.
    thread_table visits;
    thread_table unused_slots;
    /// As in model_tables. A row has a parcel for each warp.
    std::vector<part_sizes> sizes;
    uint32_t parcel_rows = 0;
    std::vector<uint32_t> parcel_places;
    std::vector<uint16_t> parcel_sources;

    uint32_t first_padding_slot = 0;
    uint32_t first_ghost_slot = 0;
    /// For stores that have no other place. A row of them ends the slots.
    uint32_t spare_slot = 0;
    uint32_t num_slots = 0;
};

} // namespace gr::qec::decode::bp::jit
