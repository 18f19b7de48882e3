// The last step of the JIT kernel's planner. Given which thread holds which checks and columns, it
// numbers the slots (the words of shared memory that hold messages), and builds the kernel's
// tables. It orders each check's reads so that a warp has few bank conflicts, and fills spare steps
// with padding slots, so that all warps can run the same unrolled code.

#include "decode/bp/jit/layout.h"

#include "decode/bp/bank_order.h"
#include "decode/bp/jit/ghosts.h"

#include <algorithm>

namespace gr::qec::decode::bp::jit {
namespace {

/// Fills `check_slots` with the slot that each thread of one block reads in each step. `slots_of`
/// lists each check's slots. Returns the end of the block's padding.
uint32_t schedule_visits(const seating& seats, uint32_t part, const lists& slots_of,
                         uint32_t first_padding_slot, std::vector<uint32_t>& visits) {
    const uint32_t num_steps = seats.shape.num_steps;
    visits.resize(size_t{seats.seats_per_part()} * num_steps);
    padding pads(first_padding_slot);
    for (uint32_t first = part * seats.seats_per_part(); seats.part_of(first) == part;
         first += warp_lanes) {
        lane_slots lanes;
        for (uint32_t lane = 0; lane < warp_lanes; ++lane)
            if (const uint32_t check = seats.checks[first + lane];
                check != absent && seats.first_seats[check] == first + lane)
                for (uint32_t at = 0; at < slots_of[check].size(); ++at)
                    lanes[lane + at % seats.lanes[check]].push_back(slots_of[check][at]);
        lanes = order_by_banks(lanes, num_steps);
        for (uint32_t step = 0; step < num_steps; ++step) {
            const size_t row = size_t{seats.tile_of(first)} * num_steps + step;
            const std::span own(&visits[row * seats.num_threads() + seats.thread_of(first)],
                                warp_lanes);
            std::ranges::transform(lanes, own.begin(),
                                   [&](const auto& lane) { return lane[step]; });
            pads.fill(own);
        }
    }
    return pads.end_slot();
}

/// Points a halo packet's gaps at spare slots. A warp gathers every fourth entry at once, so each
/// gap gets a bank that its gather does not use.
void fill_gaps(parcel& each, uint32_t spare_slot) {
    for (uint32_t gather = 0; gather < quad; ++gather) {
        std::bitset<num_banks> is_met;
        for (uint32_t at = gather; at < parcel_slots; at += quad)
            if (each.slots[at] != absent)
                is_met.set(each.slots[at] % num_banks);
        for (uint32_t at = gather, bank = 0; at < parcel_slots; at += quad) {
            if (each.slots[at] != absent)
                continue;
            while (is_met[bank])
                ++bank;
            each.slots[at] = spare_slot + bank++;
        }
    }
}

} // namespace

thread_table::thread_table(const lists& of_part, uint32_t num_threads, uint32_t filler)
    : d_num_threads(num_threads), d_num_rows(1) {
    for (const std::vector<uint32_t>& list : of_part)
        d_num_rows = std::max(d_num_rows, util::ceil_div<uint32_t>(list.size(), num_threads));
    for (const std::vector<uint32_t>& list : of_part) {
        words.insert(words.end(), list.begin(), list.end());
        words.insert(words.end(), size_t{d_num_rows} * num_threads - list.size(), filler);
    }
}

std::vector<uint32_t> thread_table::paired(uint32_t filler) const {
    std::vector<uint32_t> pairs;
    for (uint32_t part = 0; size_t{part} * d_num_rows * d_num_threads < words.size(); ++part)
        for (uint32_t row = 0; row < d_num_rows; row += 2)
            for (uint32_t thread = 0; thread < d_num_threads; ++thread)
                pairs.push_back(at(part, row, thread) |
                                (row + 1 < d_num_rows ? at(part, row + 1, thread) : filler) << 16);
    return pairs;
}

layout::layout(seating chosen) : seats(std::move(chosen)) {
    const uint32_t num_threads = seats.num_threads();
    wiring wires(seats);
    first_ghost_slot = first_padding_slot = seats.slot_quads() * quad * num_threads;
    lists steps(seats.num_parts);
    for (uint32_t part = 0; part < seats.num_parts; ++part) {
        first_ghost_slot =
            std::max(first_ghost_slot,
                     schedule_visits(seats, part, wires.slots_of, first_padding_slot, steps[part]));
        sizes.push_back({static_cast<word>(wires.num_ghosts[part] * sizeof(word)),
                         static_cast<word>(wires.parcels[part].size()),
                         static_cast<word>(util::ceil_div<size_t>(wires.unused[part].size(),
                                                                  size_t{2} * num_threads))});
        parcel_rows =
            std::max(parcel_rows, util::ceil_div(sizes.back().num_parcels, seats.num_warps));
    }
    spare_slot = first_ghost_slot + std::ranges::max(wires.num_ghosts);
    num_slots = spare_slot + warp_lanes;
    visits = {steps, num_threads, 0};
    for (uint32_t& slot : visits.words)
        slot = slot >= ghost_mark ? slot - ghost_mark + first_ghost_slot : slot;
    unused_slots = {wires.unused, num_threads, spare_slot};

    for (std::vector<parcel>& of_part : wires.parcels) {
        of_part.resize(size_t{parcel_rows} * seats.num_warps);
        for (parcel& each : of_part) {
            fill_gaps(each, spare_slot);
            parcel_places.push_back(each.far_part << 16 | (first_ghost_slot + each.first_ghost));
            parcel_sources.insert(parcel_sources.end(), each.slots.begin(), each.slots.end());
        }
    }
}

uint32_t layout::num_places() const {
    return seats.num_parts * util::round_up(seats.num_tiles * seats.shape.num_owned(), quad) *
           seats.num_threads();
}

uint32_t layout::place_of(uint32_t seat, uint32_t owned) const {
    const uint32_t column = seats.tile_of(seat) * seats.shape.num_owned() + owned;
    return seats.part_of(seat) * (num_places() / seats.num_parts) +
           (column / quad * seats.num_threads() + seats.thread_of(seat)) * quad + column % quad;
}

} // namespace gr::qec::decode::bp::jit
