// Plans the halo exchange between the blocks of the JIT kernel's cluster. An edge whose column and
// check are in different blocks is cut, and its message is copied to a ghost slot beside the check.
//
// A virtual thread is one lane's share of a check, with the columns that it keeps in registers. A
// tile is 32 virtual threads, which a warp runs together.
//
// The cut edges from one block to another are packed into halo packets, and their order can cause
// bank conflicts at both ends. The sender reads a packet in four gathers of 32 slots, so packing
// gives each gather different banks. A random local search then spreads the ghosts that each tile
// of checks reads evenly over the receiver's banks.

#include "decode/bp/jit/ghosts.h"

#include "decode/bp/bank_order.h"

#include <algorithm>
#include <random>
#include <utility>

namespace gr::qec::decode::bp::jit {
namespace {

/// An edge's slot in the sending block, and its check in the receiving one. A gap has neither.
struct cut_edge {
    uint32_t slot = absent;
    uint32_t check = absent;
};

/// For each tile of 32 lanes, how many of the slots that it reads are in each bank.
using bank_loads = std::vector<std::array<int, num_banks>>;

/// Reorders the items so that each 32 in a row repeat as few banks as they can.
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

/// Arranges the edges in whole packets, with gaps. A warp gathers every fourth entry at once, so
/// those get different banks if they can.
std::vector<cut_edge> pack_edges(const std::vector<cut_edge>& edges) {
    std::vector<cut_edge> result(util::round_up<size_t>(edges.size(), packet_slots));
    const size_t num_gathers = result.size() / warp_lanes;
    std::array<std::vector<cut_edge>, num_banks> of_bank;
    for (const cut_edge& edge : edges)
        of_bank[edge.slot % num_banks].push_back(edge);
    // A bank's edges beyond one for each gather fill the first gaps, which crowds few gathers.
    std::vector<cut_edge> surplus;
    for (std::vector<cut_edge>& entry : of_bank)
        for (; entry.size() > num_gathers; entry.pop_back())
            surplus.push_back(entry.back());
    deal_by_bank(surplus, [](const cut_edge& entry) { return entry.slot; });
    for (size_t gather = 0; gather < num_gathers; ++gather) {
        for (uint32_t lane = 0; lane < warp_lanes; ++lane) {
            std::vector<cut_edge>& from = of_bank[lane].empty() ? surplus : of_bank[lane];
            if (from.empty())
                continue;
            result[gather / quad * packet_slots + size_t{lane} * quad + gather % quad] =
                from.back();
            from.pop_back();
        }
    }
    return result;
}

/// Swaps ghosts to even out the banks that their checks read, and adds them to `loads`. It makes
/// only swaps that leave each gather with the same banks.
void even_out(std::vector<cut_edge>& ghosts, const thread_assignment& assignment,
              bank_loads& loads) {
    constexpr size_t tries_per_ghost = 12;
    // This adds (+1) or removes (-1) a ghost, and returns the change in the sum of squared loads.
    const auto add_load = [&](size_t at, int sign) {
        if (ghosts[at].check == absent)
            return 0;
        int& load = loads[assignment.first_vthreads[ghosts[at].check] / warp_lanes][at % num_banks];
        return 2 * sign * std::exchange(load, load + sign) + 1;
    };
    const auto swap = [&](size_t one, size_t other) {
        int change = add_load(one, -1);
        change += add_load(other, -1);
        std::swap(ghosts[one], ghosts[other]);
        change += add_load(one, +1);
        return change + add_load(other, +1);
    };
    for (size_t at = 0; at < ghosts.size(); ++at)
        add_load(at, +1);
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
    for (size_t tries = 0; tries < tries_per_ghost * ghosts.size(); ++tries) {
        const size_t one = tries % ghosts.size();
        // Early swaps are between gathers, while a lane still has the same bank in all of them.
        // Later swaps are within a gather.
        const bool is_early = tries < tries_per_ghost / 3 * ghosts.size();
        const size_t draw = random();
        const size_t other = is_early
                                 ? draw / quad % (ghosts.size() / packet_slots) * packet_slots +
                                       one % packet_slots / quad * quad + draw % quad
                                 : one ^ draw % warp_lanes * quad;
        if ((!is_early || ghosts[one].slot % num_banks == ghosts[other].slot % num_banks) &&
            one != other && swap(one, other) > 0)
            swap(one, other);
    }
}

} // namespace

/// Works out the slots that each check reads, and what the blocks must exchange for that.
slot_routing::slot_routing(const thread_assignment& assignment)
    : slots_of(assignment.lanes.size()), unused(assignment.cluster_size),
      packets(assignment.cluster_size), num_ghosts(assignment.cluster_size) {
    std::vector<std::vector<cut_edge>> cuts(size_t{assignment.cluster_size} *
                                            assignment.cluster_size);
    bank_loads loads(assignment.checks.size() / warp_lanes);
    for (uint32_t at = 0; at < assignment.columns.size(); ++at) {
        const uint32_t vthread = at / assignment.shape.num_owned();
        const uint32_t owned = at % assignment.shape.num_owned();
        const uint32_t block = assignment.block_of(vthread);
        const auto others = assignment.columns[at] == absent
                                ? std::span<const uint32_t>()
                                : assignment.checks_of[assignment.columns[at]].subspan(1);
        for (uint32_t edge = 0; edge < assignment.shape.capacities[owned]; ++edge) {
            const uint32_t slot = assignment.slot_of(vthread, owned, edge);
            const uint32_t reader =
                edge < others.size() ? assignment.first_vthreads[others[edge]] : absent;
            if (reader == absent) {
                unused[block].push_back(slot);
            } else if (assignment.block_of(reader) != block) {
                cuts[block * assignment.cluster_size + assignment.block_of(reader)].push_back(
                    {slot, others[edge]});
            } else {
                slots_of[others[edge]].push_back(slot);
                ++loads[reader / warp_lanes][slot % num_banks];
            }
        }
    }
    for (std::vector<uint32_t>& slots : unused)
        deal_by_bank(slots, std::identity());

    // Each block sends to the next one first, so that they do not all send to the same block at
    // once.
    for (uint32_t distance = 1; distance < assignment.cluster_size; ++distance) {
        for (uint32_t block = 0; block < assignment.cluster_size; ++block) {
            const uint32_t remote = (block + distance) % assignment.cluster_size;
            std::vector<cut_edge> ghosts =
                pack_edges(cuts[block * assignment.cluster_size + remote]);
            even_out(ghosts, assignment, loads);
            for (size_t at = 0; at < ghosts.size(); ++at, ++num_ghosts[remote]) {
                if (at % packet_slots == 0)
                    packets[block].push_back({remote, num_ghosts[remote], {}});
                packets[block].back().slots[at % packet_slots] = ghosts[at].slot;
                if (ghosts[at].check != absent)
                    slots_of[ghosts[at].check].push_back(ghost_mark | num_ghosts[remote]);
            }
        }
    }
}

} // namespace gr::qec::decode::bp::jit
