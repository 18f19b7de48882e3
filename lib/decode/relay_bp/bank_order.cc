#include "decode/relay_bp/bank_order.h"

#include <algorithm>
#include <random>

namespace gr::qec::decode::relay {

void even_out_banks(packed_layout& layout, const gpu::sparse_rows& checks_of,
                    const std::vector<uint32_t>& tile_of) {
    constexpr size_t tries_per_place = 200;
    std::vector<std::array<int, num_banks>> loads(layout.check_tiles.size());
    // Adds or removes the edges of the column at `from` in the bank of `at`. Returns the change in
    // the sum of the squared loads.
    const auto shift = [&](size_t from, size_t at, int sign) {
        int change = 0;
        if (layout.columns[from] != absent) {
            for (const uint32_t check : checks_of[layout.columns[from]]) {
                int& load = loads[tile_of[check]][at % num_banks];
                change += 2 * sign * load + 1;
                load += sign;
            }
        }
        return change;
    };
    const auto swap = [&](size_t first, size_t second) {
        int change = shift(first, first, -1);
        change += shift(second, second, -1);
        change += shift(first, second, +1);
        change += shift(second, first, +1);
        std::swap(layout.columns[first], layout.columns[second]);
        return change;
    };

    for (size_t place = 0; place < layout.columns.size(); ++place)
        shift(place, place, +1);
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
    for (size_t round = 0; round < tries_per_place; ++round) {
        for (const column_run& run : layout.runs) {
            const size_t first = size_t{run.first_tile} * tile_columns;
            const size_t count = size_t{run.end_tile - run.first_tile} * tile_columns;
            for (size_t place = first; place < first + count; ++place)
                if (const size_t other = first + random() % count;
                    place % num_banks != other % num_banks && swap(place, other) > 0)
                    swap(place, other);
        }
    }
}

// Lanes and banks are the two sides of a graph whose edges are the slots, and steps are its
// colours. König's theorem promises a colouring, which alternating paths find.
lane_slots order_by_banks(const lane_slots& slots, uint32_t num_steps) {
    lane_slots ordered;
    std::array<std::vector<uint32_t>, num_banks> lane_at;
    std::ranges::fill(ordered, std::vector(num_steps, absent));
    std::ranges::fill(lane_at, std::vector(num_steps, absent));
    const auto free_step = [](const std::vector<uint32_t>& steps) {
        return static_cast<uint32_t>(std::ranges::find(steps, absent) - steps.begin());
    };

    std::vector<std::pair<uint32_t, uint32_t>> left_over;
    for (uint32_t lane = 0; lane < warp_lanes; ++lane) {
        for (const uint32_t slot : slots[lane]) {
            const uint32_t step = free_step(ordered[lane]);
            const uint32_t spare = free_step(lane_at[slot % num_banks]);
            if (spare == num_steps) {
                left_over.emplace_back(lane, slot);
                continue;
            }
            // Frees `step` at this bank, by exchanging it with `spare` along a path.
            for (uint32_t bank = slot % num_banks; step != spare;) {
                const uint32_t other = lane_at[bank][step];
                std::swap(lane_at[bank][step], lane_at[bank][spare]);
                if (other == absent)
                    break;
                const uint32_t next = ordered[other][spare];
                std::swap(ordered[other][step], ordered[other][spare]);
                if (next == absent)
                    break;
                bank = next % num_banks;
            }
            ordered[lane][step] = slot;
            lane_at[slot % num_banks][step] = lane;
        }
    }
    for (const auto& [lane, slot] : left_over)
        ordered[lane][free_step(ordered[lane])] = slot;
    return ordered;
}

} // namespace gr::qec::decode::relay
