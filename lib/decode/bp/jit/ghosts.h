#pragma once

// Plans the halo exchange of the JIT kernel. A slot is the word of shared memory that holds an
// edge's message, in the block that has the edge's column. If the edge's check is in another block
// of the cluster, it reads a copy there, called a ghost.
//
// A warp moves ghosts in halo packets of four for each lane, which is the most that one instruction
// takes to another block.

#include "decode/bp/jit/arguments.h"
#include "decode/bp/jit/thread_assignment.h"

namespace gr::qec::decode::bp::jit {

/// A list of slots for each check, or for each block.
using lists = std::vector<std::vector<uint32_t>>;

/// The number of ghosts in a halo packet.
inline constexpr uint32_t packet_slots = quad * warp_lanes;
/// Marks a number as counting from a block's first ghost. That slot is not known until the padding,
/// which comes before the ghosts, has its size.
inline constexpr uint32_t ghost_mark = 1U << 30;

/// The messages that a warp sends to consecutive ghosts of another block.
struct halo_packet {
    uint32_t remote_block;
    /// The number of the first of them among that block's ghosts.
    uint32_t first_ghost;
    /// The slot in the sending block that each ghost copies, or `absent`.
    std::array<uint32_t, packet_slots> slots;
};

/// The slots that each check reads, and what the blocks must exchange for that.
struct slot_routing {
    explicit slot_routing(const thread_assignment& assignment);

    /// For each check, its slots in its own block. Ghosts have `ghost_mark`.
    lists slots_of;
    /// For each block, the slots of its columns that belong to no edge.
    lists unused;
    /// For each block, the packets that it sends.
    std::vector<std::vector<halo_packet>> packets;
    /// For each block, the ghosts that it receives, counting the gaps in packets.
    std::vector<uint32_t> num_ghosts;
};

} // namespace gr::qec::decode::bp::jit
