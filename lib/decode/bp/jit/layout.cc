// The last step of the JIT kernel's planner. Given which thread holds which checks and columns, it
// numbers the slots (the words of shared memory that hold messages), and builds the kernel's
// tables. It orders each check's reads so that a warp has few bank conflicts, and fills spare steps
// with padding slots, so that all warps can run the same unrolled code. A virtual thread is one
// lane's share of a check, with the columns that it owns. A halo packet carries copies of slots to
// another block of the cluster. A tile is 32 virtual threads, which a warp runs together.

#include "decode/bp/jit/layout.h"

#include "decode/bp/bank_order.h"
#include "decode/bp/jit/ghosts.h"

#include <algorithm>

namespace gr::qec::decode::bp::jit {
namespace {

/// Fills `check_slots` with the slot that each thread of one block reads in each step. `slots_of`
/// lists each check's slots. Returns the end of the block's padding.
uint32_t schedule_check_slots(const thread_assignment& assignment, uint32_t block,
                              const lists& slots_of, uint32_t first_padding_slot,
                              std::vector<uint32_t>& check_slots) {
    const uint32_t num_steps = assignment.shape.num_steps;
    check_slots.resize(size_t{assignment.vthreads_per_block()} * num_steps);
    padding pads(first_padding_slot);
    for (uint32_t first = block * assignment.vthreads_per_block();
         assignment.block_of(first) == block; first += warp_lanes) {
        lane_slots lanes;
        for (uint32_t lane = 0; lane < warp_lanes; ++lane)
            if (const uint32_t check = assignment.checks[first + lane];
                check != absent && assignment.first_vthreads[check] == first + lane)
                for (uint32_t at = 0; at < slots_of[check].size(); ++at)
                    lanes[lane + at % assignment.lanes[check]].push_back(slots_of[check][at]);
        lanes = order_by_banks(lanes, num_steps);
        for (uint32_t step = 0; step < num_steps; ++step) {
            const size_t row = size_t{assignment.tile_of(first)} * num_steps + step;
            const std::span step_slots(
                &check_slots[row * assignment.num_threads() + assignment.thread_of(first)],
                warp_lanes);
            std::ranges::transform(lanes, step_slots.begin(),
                                   [&](const auto& lane) { return lane[step]; });
            pads.fill(step_slots);
        }
    }
    return pads.end_slot();
}

/// Points a halo packet's gaps at spare slots. A warp gathers every fourth entry at once, so each
/// gap gets a bank that its gather does not use.
void fill_gaps(halo_packet& packet, uint32_t spare_slot) {
    for (uint32_t gather = 0; gather < quad; ++gather) {
        std::bitset<num_banks> is_bank_used;
        for (uint32_t at = gather; at < packet_slots; at += quad)
            if (packet.slots[at] != absent)
                is_bank_used.set(packet.slots[at] % num_banks);
        for (uint32_t at = gather, bank = 0; at < packet_slots; at += quad) {
            if (packet.slots[at] != absent)
                continue;
            while (is_bank_used[bank])
                ++bank;
            packet.slots[at] = spare_slot + bank++;
        }
    }
}

} // namespace

/// Builds a table with a number for each thread in each row. Each block's list is padded with
/// `filler`.
thread_table::thread_table(const lists& of_block, uint32_t num_threads, uint32_t filler)
    : d_num_threads(num_threads), d_num_rows(1) {
    for (const std::vector<uint32_t>& list : of_block)
        d_num_rows = std::max(d_num_rows, util::ceil_div<uint32_t>(list.size(), num_threads));
    for (const std::vector<uint32_t>& list : of_block) {
        words.insert(words.end(), list.begin(), list.end());
        words.insert(words.end(), size_t{d_num_rows} * num_threads - list.size(), filler);
    }
}

/// Returns the table with two rows in each word, as 16-bit numbers.
std::vector<uint32_t> thread_table::paired(uint32_t filler) const {
    std::vector<uint32_t> pairs;
    for (uint32_t block = 0; size_t{block} * d_num_rows * d_num_threads < words.size(); ++block)
        for (uint32_t row = 0; row < d_num_rows; row += 2)
            for (uint32_t thread = 0; thread < d_num_threads; ++thread)
                pairs.push_back(at(block, row, thread) |
                                (row + 1 < d_num_rows ? at(block, row + 1, thread) : filler) << 16);
    return pairs;
}

layout::layout(thread_assignment threads) : assignment(std::move(threads)) {
    const uint32_t num_threads = assignment.num_threads();
    slot_routing routing(assignment);
    first_ghost_slot = first_padding_slot = assignment.slot_quads() * quad * num_threads;
    lists steps(assignment.cluster_size);
    for (uint32_t block = 0; block < assignment.cluster_size; ++block) {
        first_ghost_slot =
            std::max(first_ghost_slot, schedule_check_slots(assignment, block, routing.slots_of,
                                                            first_padding_slot, steps[block]));
        sizes.push_back({static_cast<word>(routing.num_ghosts[block] * sizeof(word)),
                         static_cast<word>(routing.packets[block].size()),
                         static_cast<word>(util::ceil_div<size_t>(routing.unused[block].size(),
                                                                  size_t{2} * num_threads))});
        packet_rows =
            std::max(packet_rows, util::ceil_div(sizes.back().num_packets, assignment.num_warps));
    }
    spare_slot = first_ghost_slot + std::ranges::max(routing.num_ghosts);
    num_slots = spare_slot + warp_lanes;
    check_slots = {steps, num_threads, 0};
    for (uint32_t& slot : check_slots.words)
        slot = slot >= ghost_mark ? slot - ghost_mark + first_ghost_slot : slot;
    unused_slots = {routing.unused, num_threads, spare_slot};

    for (std::vector<halo_packet>& of_block : routing.packets) {
        of_block.resize(size_t{packet_rows} * assignment.num_warps);
        for (halo_packet& packet : of_block) {
            fill_gaps(packet, spare_slot);
            packet_destinations.push_back(packet.remote_block << 16 |
                                          (first_ghost_slot + packet.first_ghost));
            packet_sources.insert(packet_sources.end(), packet.slots.begin(), packet.slots.end());
        }
    }
}

/// Shrinks the padding to one slot in each bank, which the checks then must not write to.
void layout::share_padding() {
    for (uint32_t& slot : check_slots.words)
        slot = slot < first_padding_slot ? slot : first_padding_slot + slot % num_banks;
    first_ghost_slot = first_padding_slot + num_banks;
    std::ranges::replace(unused_slots.words, spare_slot, first_ghost_slot);
    spare_slot = first_ghost_slot;
    num_slots = spare_slot + warp_lanes;
    has_shared_padding = true;
}

/// The length of the tables that have an entry for each column of each thread.
uint32_t layout::num_positions() const {
    return assignment.cluster_size *
           util::round_up(assignment.num_tiles * assignment.shape.num_owned(), quad) *
           assignment.num_threads();
}

/// The index of a virtual thread's column number `owned`, in the tables that have an entry for each
/// column of each thread.
uint32_t layout::position_of(uint32_t vthread, uint32_t owned) const {
    const uint32_t column = assignment.tile_of(vthread) * assignment.shape.num_owned() + owned;
    return assignment.block_of(vthread) * (num_positions() / assignment.cluster_size) +
           (column / quad * assignment.num_threads() + assignment.thread_of(vthread)) * quad +
           column % quad;
}

} // namespace gr::qec::decode::bp::jit
