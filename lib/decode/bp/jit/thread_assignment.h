#pragma once

// Assigns the checks and columns of a graph to the threads of the JIT kernel.
//
// The unit of work is a virtual thread (vthread). A check takes 1, 2, 4 ... 32 of them, in
// neighbouring lanes, and a warp's worth of 32 is a tile. Each warp has `num_tiles` tiles, so each
// thread runs that many virtual threads. They are numbered by block, then by tile, then by thread.
//
// A column belongs to a virtual thread of its first check, which is its owner. That thread keeps
// the column's marginal and that edge's message in registers. Only the column's other edges have
// slots, which are words of shared memory. The column's thread reads them four at a time, and their
// checks read one in each step.
//
// All virtual threads have the same shape, so that the same code serves all warps. A model that one
// block cannot hold is divided, by check, among the blocks of a cluster.

#include "decode/bp/half2/layout.h"

namespace gr::qec::decode::bp::jit {

/// The sizes that every virtual thread has. They are the largest that any of them needs.
struct vthread_shape {
    /// The number of slots for each column that a virtual thread owns, largest first.
    std::vector<uint32_t> capacities;
    /// The slots that a virtual thread reads for its check.
    uint32_t num_steps = 1;
    /// The most lanes that one check takes.
    uint32_t max_lanes = 1;

    uint32_t num_owned() const { return capacities.size(); }
    /// The number of slots that the columns before number `owned` have together.
    uint32_t first_slot(uint32_t owned) const;
};

/// The lanes of each check: the least power of two, up to 32, that leaves no lane more than
/// `vthread_degree` edges. `checks_of` lists each column's checks.
std::vector<uint32_t> lanes_for(const util::csr_matrix& checks_of, size_t num_checks,
                                uint32_t vthread_degree);

/// The smallest shape that holds every check, with the owners as they are.
vthread_shape shape_of(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes);

/// Says which check and which columns each virtual thread has.
struct thread_assignment {
    /// Assigns each block's checks to as few warps as hold them. `rows` becomes `checks_of`.
    thread_assignment(util::csr_matrix rows, std::vector<uint32_t> lanes_of_check,
                      const std::vector<uint32_t>& block_of_check, uint32_t blocks, uint32_t tiles);

    uint32_t num_threads() const { return warp_lanes * num_warps; }
    uint32_t vthreads_per_block() const { return num_tiles * num_threads(); }
    uint32_t block_of(uint32_t vthread) const { return vthread / vthreads_per_block(); }
    uint32_t thread_of(uint32_t vthread) const { return vthread % num_threads(); }
    /// Which of its thread's virtual threads it is.
    uint32_t tile_of(uint32_t vthread) const {
        return vthread % vthreads_per_block() / num_threads();
    }
    /// The slots of one thread's columns, in groups of four.
    uint32_t slot_quads() const;

    /// The slot for the virtual thread's column number `owned`. `edge` counts the column's checks
    /// from the one after its owner.
    uint32_t slot_of(uint32_t vthread, uint32_t owned, uint32_t edge) const;

    /// Moves checks within their tiles, and columns within their virtual threads, until each tile's
    /// edges are spread evenly over the banks of shared memory. `may_reorder` also changes the
    /// order of a column's checks after its owner.
    void even_out_banks(bool may_reorder);

    /// Each column's checks, with its owner first. This is the order of the column's sum.
    util::csr_matrix checks_of;
    /// The number of lanes, and so of virtual threads, that each check takes.
    std::vector<uint32_t> lanes;
    vthread_shape shape;
    uint32_t cluster_size;
    /// The number of virtual threads that each thread runs.
    uint32_t num_tiles;
    /// The number of warps in each block.
    uint32_t num_warps = 1;

    /// Each virtual thread's check, or `absent`.
    std::vector<uint32_t> checks;
    /// Each check's first virtual thread.
    std::vector<uint32_t> first_vthreads;
    /// Each virtual thread's `num_owned()` columns, with `absent` for those that it lacks.
    std::vector<uint32_t> columns;
    /// The values of `shape.first_slot()`, from 0 up to and including `num_owned()`.
    std::vector<uint32_t> first_slots;
};

} // namespace gr::qec::decode::bp::jit
