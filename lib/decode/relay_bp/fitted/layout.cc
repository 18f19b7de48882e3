#include "decode/relay_bp/fitted/layout.h"

#include "decode/relay_bp/bank_order.h"

#include <algorithm>

namespace gr::qec::decode::relay::fitted {
namespace {

using lists = std::vector<std::vector<uint32_t>>;

/// Marks a ghost's number until the padding, which comes before the ghosts, has its size.
constexpr uint32_t ghost_mark = 1U << 30;

struct cut_edge {
    uint32_t slot;
    uint32_t check;
};

/// So that each 32 in a row meet as few banks twice as they can.
template <class Item, class SlotOf>
void deal_by_bank(std::vector<Item>& items, SlotOf slot_of) {
    std::array<uint32_t, num_banks> counts{};
    std::vector<std::pair<uint32_t, Item>> ranked;
    for (const Item& item : items) {
        const uint32_t bank = slot_of(item) % num_banks;
        ranked.emplace_back(counts[bank]++ * num_banks + bank, item);
    }
    std::ranges::sort(ranked, {}, &std::pair<uint32_t, Item>::first);
    std::ranges::transform(ranked, items.begin(), &std::pair<uint32_t, Item>::second);
}

/// The slots that each check visits, and what the parts must exchange for that.
struct wiring {
    explicit wiring(const seating& seats)
        : slots_of(seats.lanes.size()), unused(seats.num_parts), outgoing(seats.num_parts),
          returning(seats.num_parts) {
        std::vector<std::vector<cut_edge>> cuts(size_t{seats.num_parts} * seats.num_parts);
        for (uint32_t seat = 0; seat < seats.checks.size(); ++seat) {
            const uint32_t part = seats.part_of(seat);
            for (uint32_t owned = 0; owned < seats.shape.num_owned(); ++owned) {
                const uint32_t column =
                    seats.columns[size_t{seat} * seats.shape.num_owned() + owned];
                const auto others = column == absent ? std::span<const uint32_t>()
                                                     : seats.checks_of[column].subspan(1);
                for (uint32_t edge = 0; edge < seats.shape.capacities[owned]; ++edge) {
                    const uint32_t slot = seats.slot_of(seat, owned, edge);
                    if (edge >= others.size())
                        unused[part].push_back(slot);
                    else if (const uint32_t far = seats.part_of(seats.first_seats[others[edge]]);
                             far != part)
                        cuts[part * seats.num_parts + far].push_back({slot, others[edge]});
                    else
                        slots_of[others[edge]].push_back(slot);
                }
            }
        }
        // Each part starts with the next, so that they do not all send to one at once.
        for (uint32_t distance = 1; distance < seats.num_parts; ++distance)
            for (uint32_t part = 0; part < seats.num_parts; ++part) {
                const uint32_t far = (part + distance) % seats.num_parts;
                add_ghosts(part, far, cuts[part * seats.num_parts + far]);
            }
    }

    /// Rows count from the first ghost, and from the first answer.
    void add_ghosts(uint32_t part, uint32_t far, std::vector<cut_edge>& edges) {
        deal_by_bank(edges, [](const cut_edge& each) { return each.slot; });
        const auto transfer = [](uint32_t slot, size_t index, uint32_t to) {
            return slot | static_cast<uint32_t>(index / warp_lanes) << transfer_row_shift |
                   to << transfer_part_shift;
        };
        for (const cut_edge& edge : edges) {
            const size_t ghost = returning[far].size();
            slots_of[edge.check].push_back(ghost_mark | ghost);
            returning[far].push_back(transfer(edge.slot, outgoing[part].size(), part));
            outgoing[part].push_back(transfer(edge.slot, ghost, far));
        }
        for (std::vector<uint32_t>* list : {&outgoing[part], &returning[far]})
            list->resize(gpu::round_up<size_t>(list->size(), warp_lanes), nothing);
    }

    lists slots_of;
    lists unused;
    lists outgoing;
    lists returning;
};

/// One part's visits. Returns the end of its padding.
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

void shift_rows(thread_table& transfers, uint32_t first_slot) {
    for (uint32_t& each : transfers.words)
        each += each == nothing ? 0 : first_slot / warp_lanes << transfer_row_shift;
}

} // namespace

thread_table::thread_table(const lists& of_part, uint32_t num_threads, uint32_t filler)
    : d_num_threads(num_threads), d_num_rows(1) {
    for (const std::vector<uint32_t>& list : of_part)
        d_num_rows = std::max(d_num_rows, gpu::groups_of<uint32_t>(num_threads, list.size()));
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
        deal_by_bank(wires.unused[part], std::identity());
        for (const lists* transfers : {&wires.returning, &wires.outgoing})
            incoming_bytes.push_back(
                sizeof(word) *
                ((*transfers)[part].size() - std::ranges::count((*transfers)[part], nothing)));
    }
    outgoing = {wires.outgoing, num_threads, nothing};
    returning = {wires.returning, num_threads, nothing};
    const uint32_t row_slots = seats.num_parts > 1 ? num_threads : 0;
    first_answer_slot = first_ghost_slot + returning.num_rows() * row_slots;
    spare_slot = first_answer_slot + (std::getenv("K_SCATTER") ? 0 : outgoing.num_rows() * row_slots);
    num_slots = spare_slot + warp_lanes;
    shift_rows(outgoing, first_ghost_slot);
    shift_rows(returning, first_answer_slot);
    visits = {steps, num_threads, 0};
    for (uint32_t& slot : visits.words)
        slot = slot >= ghost_mark ? slot - ghost_mark + first_ghost_slot : slot;
    unused_slots = {wires.unused, num_threads, spare_slot};
}

uint32_t layout::num_places() const {
    return seats.num_parts * gpu::round_up(seats.num_tiles * seats.shape.num_owned(), quad) *
           seats.num_threads();
}

uint32_t layout::place_of(uint32_t seat, uint32_t owned) const {
    const uint32_t column = seats.tile_of(seat) * seats.shape.num_owned() + owned;
    return seats.part_of(seat) * (num_places() / seats.num_parts) +
           (column / quad * seats.num_threads() + seats.thread_of(seat)) * quad + column % quad;
}

} // namespace gr::qec::decode::relay::fitted
