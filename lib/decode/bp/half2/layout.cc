// Builds the half2 kernel's layout. It groups columns and checks into tiles, which a warp updates
// at once, gives each edge a slot for its message, and lists the slot that each lane of a check
// tile reads in each step.

#include "decode/bp/half2/layout.h"

#include "decode/bp/bank_order.h"

#include <algorithm>
#include <bit>
#include <numeric>

namespace gr::qec::decode::bp {
namespace {

/// The numbers of the rows, with the longest row first.
std::vector<uint32_t> by_falling_size(const util::csr_matrix& rows) {
    std::vector<uint32_t> order(rows.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](uint32_t row) { return rows[row].size(); });
    return order;
}

/// Groups the columns into runs of tiles of one degree, and reserves their slots.
void tile_the_columns(half2_layout& layout, const util::csr_matrix& checks_of) {
    const std::vector<uint32_t> order = by_falling_size(checks_of);
    for (size_t next = 0; next < order.size();) {
        const auto degree = static_cast<uint32_t>(checks_of[order[next]].size());
        const auto first_tile = static_cast<uint32_t>(layout.columns.size() / tile_columns);
        for (; next < order.size() && checks_of[order[next]].size() == degree; ++next)
            layout.columns.push_back(order[next]);
        const auto end_tile = util::ceil_div<uint32_t>(layout.columns.size(), tile_columns);
        layout.columns.resize(size_t{end_tile} * tile_columns, absent);
        layout.runs.push_back({degree, first_tile, end_tile, layout.first_padding_slot});
        layout.first_padding_slot += (end_tile - first_tile) * degree * tile_columns;
    }
}

/// Groups the checks into tiles, and returns each check's tile. A tile's first check is its
/// largest, and sets its numbers of steps and of lanes per check.
std::vector<uint32_t> tile_the_checks(half2_layout& layout, const util::csr_matrix& edges_of) {
    std::vector<uint32_t> tile_of(edges_of.size());
    uint32_t num_steps = 0;
    for (const uint32_t check : by_falling_size(edges_of)) {
        if (layout.checks.size() % warp_lanes == 0) {
            const auto degree = static_cast<uint32_t>(edges_of[check].size());
            const uint32_t lanes = std::bit_ceil(util::ceil_div(degree, max_steps));
            const uint32_t steps = util::round_up(util::ceil_div(degree, lanes), step_multiple);
            layout.check_tiles.push_back(
                {num_steps, static_cast<uint16_t>(steps), static_cast<uint16_t>(lanes)});
            num_steps += steps;
        }
        tile_of[check] = layout.check_tiles.size() - 1;
        layout.checks.push_back(check);
        layout.checks.insert(layout.checks.end(), layout.check_tiles.back().lanes_per_check - 1,
                             absent);
    }
    layout.checks.resize(layout.check_tiles.size() * warp_lanes, absent);
    return tile_of;
}

/// The slot of each edge, with edges numbered as the entries of `checks_of`.
std::vector<uint32_t> slots_of_edges(const half2_layout& layout,
                                     const util::csr_matrix& checks_of) {
    std::vector<uint32_t> slots(checks_of.entries.size());
    for (const column_run& run : layout.runs) {
        for (uint32_t tile = run.first_tile; tile < run.end_tile; ++tile) {
            const uint32_t first =
                run.first_slot + (tile - run.first_tile) * run.degree * tile_columns;
            for (uint32_t position = 0; position < tile_columns; ++position)
                if (const uint32_t column = layout.columns[size_t{tile} * tile_columns + position];
                    column != absent)
                    for (uint32_t k = 0; k < run.degree; ++k)
                        slots[checks_of.starts[column] + k] = first + k * tile_columns + position;
        }
    }
    return slots;
}

} // namespace

half2_layout lay_out(const util::csr_matrix& checks_of, size_t num_checks, bool for_banks) {
    const util::csr_matrix edges_of = util::positions_by_column(checks_of, num_checks);
    half2_layout layout;
    tile_the_columns(layout, checks_of);
    const std::vector<uint32_t> tile_of = tile_the_checks(layout, edges_of);
    if (for_banks)
        even_out_banks(layout, checks_of, tile_of);
    const std::vector<uint32_t> slots = slots_of_edges(layout, checks_of);

    padding pads(layout.first_padding_slot);
    for (size_t index = 0; index < layout.check_tiles.size(); ++index) {
        const check_tile& tile = layout.check_tiles[index];
        lane_slots lanes;
        for (uint32_t lane = 0; lane < warp_lanes; ++lane)
            if (const uint32_t check = layout.checks[index * warp_lanes + lane]; check != absent)
                for (uint32_t k = 0; k < edges_of[check].size(); ++k)
                    lanes[lane + k % tile.lanes_per_check].push_back(slots[edges_of[check][k]]);
        if (for_banks)
            lanes = order_by_banks(lanes, tile.num_steps);
        for (uint32_t step = 0; step < tile.num_steps; ++step) {
            for (const std::vector<uint32_t>& lane : lanes)
                layout.check_slots.push_back(step < lane.size() ? lane[step] : absent);
            pads.fill(std::span(layout.check_slots).last(warp_lanes));
        }
    }
    layout.num_slots = pads.end_slot();
    return layout;
}

/// Packs `check_slots` so that a word holds a lane's 16-bit slots for two consecutive steps.
std::vector<uint32_t> two_steps_a_word(const std::vector<uint32_t>& check_slots) {
    std::vector<uint32_t> words;
    for (size_t first = 0; first < check_slots.size(); first += size_t{2} * warp_lanes)
        for (size_t at = first; at < first + warp_lanes; ++at)
            words.push_back(check_slots[at] | check_slots[at + warp_lanes] << 16);
    return words;
}

std::optional<half2_layout>
lay_out_in_shared_memory(const util::csr_matrix& checks_of, size_t num_checks,
                         const std::function<bool(const half2_layout&)>& fits) {
    const auto is_usable = [&](const half2_layout& layout) {
        return layout.num_slots <= 1U << 16 && fits(layout);
    };
    half2_layout plain = lay_out(checks_of, num_checks, false);
    if (!is_usable(plain))
        return std::nullopt;
    half2_layout banked = lay_out(checks_of, num_checks, true);
    return std::move(is_usable(banked) ? banked : plain);
}

} // namespace gr::qec::decode::bp
