#pragma once

// The complete layout of a graph for the JIT kernel: which thread holds what, and the tables of
// slots. A virtual thread is one lane's share of a check, with the columns that it owns. A tile is
// 32 virtual threads, which a warp runs together. A slot is a word of shared memory that holds an
// edge's message. A block has these slots, in this order:
//
// - The columns' slots. Those that no check reads are zeroed in each check phase, so that they add
//   nothing to a sum.
// - Padding, which a check reads in the steps where it has no edge. It is refilled in each column
//   phase. Each such step has a slot of its own, unless the padding is shared.
// - In a cluster, ghosts, which are copies of other blocks' slots.
// - A row of spare slots.

#include "decode/bp/jit/arguments.h"
#include "decode/bp/jit/thread_assignment.h"

namespace gr::qec::decode::bp::jit {

/// A table that has rows for each block, with a number for each thread in a row. All blocks have
/// the same number of rows.
class thread_table {
public:
    thread_table() = default;
    /// Pads each block's list with `filler`, to whole rows and to the length of the longest.
    thread_table(const std::vector<std::vector<uint32_t>>& of_block, uint32_t num_threads,
                 uint32_t filler);

    uint32_t num_rows() const { return d_num_rows; }
    uint32_t at(uint32_t block, uint32_t row, uint32_t thread) const {
        return words[(size_t{block} * d_num_rows + row) * d_num_threads + thread];
    }
    /// Returns the table with two rows in each word, as 16-bit numbers. `filler` completes an odd
    /// row.
    std::vector<uint32_t> paired(uint32_t filler) const;

    /// The numbers, by block, then by row, then by thread.
    std::vector<uint32_t> words;

private:
    uint32_t d_num_threads = 1;
    uint32_t d_num_rows = 0;
};

/// The slots and tables that follow from an assignment of checks and columns to threads.
struct layout {
    explicit layout(thread_assignment threads);

    /// Shrinks the padding to one slot in each bank, which the checks then must not write to. That
    /// costs the kernel a comparison in each step. The layout must have a single block.
    void share_padding();

    /// The length of the tables that have an entry for each column of each thread.
    uint32_t num_positions() const;
    /// The index in those tables of a virtual thread's column number `owned`. Four columns of a
    /// thread are adjacent, so that one load reads them.
    uint32_t position_of(uint32_t vthread, uint32_t owned) const;

    thread_assignment assignment;
    /// The slot that each thread's check reads, with a row for each step of each tile.
    thread_table check_slots;
    /// The columns' slots that no check reads, shared out among the threads that zero them.
    thread_table unused_slots;
    /// The sizes of each block.
    std::vector<block_sizes> sizes;
    /// The rows of halo packets that each block has. A row has a packet for each warp.
    uint32_t packet_rows = 0;
    /// For each packet, the receiving block in the high 16 bits, and its first ghost slot below.
    std::vector<uint32_t> packet_destinations;
    /// For each ghost of each packet, the slot in the sending block that it copies.
    std::vector<uint16_t> packet_sources;

    bool has_shared_padding = false;
    uint32_t first_padding_slot = 0;
    uint32_t first_ghost_slot = 0;
    /// The first of the 32 spare slots, which take the stores that must have no effect.
    uint32_t spare_slot = 0;
    uint32_t num_slots = 0;
};

} // namespace gr::qec::decode::bp::jit
