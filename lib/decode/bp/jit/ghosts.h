#pragma once

#include "decode/bp/jit/arguments.h"
#include "decode/bp/jit/seating.h"

// A check in another block visits a ghost of a column's slot. A warp moves ghosts a parcel at a
// time, four for each lane, which is the most that one instruction takes to another block.

namespace gr::qec::decode::bp::jit {

using lists = std::vector<std::vector<uint32_t>>;

inline constexpr uint32_t parcel_slots = quad * warp_lanes;
/// Marks a ghost's number until the padding, which comes before the ghosts, has its size.
inline constexpr uint32_t ghost_mark = 1U << 30;

struct parcel {
    uint32_t far_part;
    uint32_t first_ghost;
    /// For each of its ghosts, or `absent`.
    std::array<uint32_t, parcel_slots> slots;
};

/// The slots that each check visits, and what the parts must exchange for that.
struct wiring {
    explicit wiring(const seating& seats);

    lists slots_of;
    // These are by part.
    lists unused;
    std::vector<std::vector<parcel>> parcels;
    std::vector<uint32_t> num_ghosts;
};

} // namespace gr::qec::decode::bp::jit
