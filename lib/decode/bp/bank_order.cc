// Orders a warp's accesses to shared memory so that they have few bank conflicts. A random local
// search moves columns until the banks have even loads, and an edge colouring then gives each
// access a step. A slot is the word that holds one message.

#include "decode/bp/bank_order.h"

#include <algorithm>
#include <random>
#include <tuple>

namespace gr::qec::decode::bp {
namespace {

/// Builds a step that takes two slots from each bank that has more slots than there are steps left.
/// Such a step costs one more access to shared memory, however many banks those are.
class conflict_step {
public:
    conflict_step(lane_slots& slots, uint32_t steps_left)
        : d_slots(slots), d_steps_left(steps_left) {
        for (const std::vector<uint32_t>& lane : slots)
            for (const uint32_t slot : lane)
                ++d_loads[slot % num_banks];
        d_bank_of.fill(absent);
    }

    /// Whether some bank has too many slots for a schedule without conflicts.
    bool is_needed() const { return std::ranges::max(d_loads) > d_steps_left; }

    /// Removes each lane's slot for this step from the lists, and returns them. A lane that skips
    /// the step gets `absent`.
    std::array<uint32_t, warp_lanes> take() {
        std::array<uint32_t, num_banks> left = d_loads;
        for (uint32_t target_load = std::ranges::max(d_loads); target_load >= d_steps_left;
             --target_load) {
            for (uint32_t bank = 0; bank < num_banks; ++bank) {
                d_is_tried.reset();
                if (left[bank] == target_load && d_loads[bank] - left[bank] < 2 &&
                    find_lane_for(bank))
                    --left[bank];
            }
        }
        std::array<uint32_t, warp_lanes> taken{};
        for (uint32_t lane = 0; lane < warp_lanes; ++lane) {
            std::vector<uint32_t>& remaining = d_slots[lane];
            const auto urgency = [&](uint32_t slot) {
                const uint32_t bank = slot % num_banks;
                return std::tuple(bank == d_bank_of[lane], d_loads[bank] - left[bank] < 2,
                                  left[bank]);
            };
            taken[lane] = absent;
            if (d_bank_of[lane] == absent && remaining.size() < d_steps_left)
                continue;
            const auto chosen = std::ranges::max_element(remaining, {}, urgency);
            left[*chosen % num_banks] -= d_bank_of[lane] == absent ? 1 : 0;
            taken[lane] = *chosen;
            remaining.erase(chosen);
        }
        return taken;
    }

private:
    /// Matches the bank with one more lane that has a slot in it, along an augmenting path.
    bool find_lane_for(uint32_t bank) {
        const auto is_there = [&](uint32_t slot) { return slot % num_banks == bank; };
        for (uint32_t lane = 0; lane < warp_lanes; ++lane) {
            if (d_is_tried[lane] || std::ranges::none_of(d_slots[lane], is_there))
                continue;
            d_is_tried.set(lane);
            if (d_bank_of[lane] == absent || find_lane_for(d_bank_of[lane])) {
                d_bank_of[lane] = bank;
                return true;
            }
        }
        return false;
    }

    lane_slots& d_slots;
    const uint32_t d_steps_left;
    /// The number of slots in each bank before this step.
    std::array<uint32_t, num_banks> d_loads{};
    /// The bank that each lane is matched with, or `absent`.
    std::array<uint32_t, warp_lanes> d_bank_of{};
    /// The lanes that the current search for a path has reached.
    std::bitset<warp_lanes> d_is_tried;
};

/// Schedules the slots without conflicts, given that no lane or bank has more than `num_steps`.
/// Lanes and banks are the vertices of a bipartite graph whose edges are the slots, and steps are
/// its colours. König's theorem promises a colouring, which alternating paths find.
lane_slots colour(const lane_slots& slots, uint32_t num_steps) {
    lane_slots ordered;
    std::array<std::vector<uint32_t>, num_banks> lane_at;
    std::ranges::fill(ordered, std::vector(num_steps, absent));
    std::ranges::fill(lane_at, std::vector(num_steps, absent));
    const auto free_step = [](const std::vector<uint32_t>& steps) {
        return static_cast<uint32_t>(std::ranges::find(steps, absent) - steps.begin());
    };

    for (uint32_t lane = 0; lane < warp_lanes; ++lane) {
        for (const uint32_t slot : slots[lane]) {
            const uint32_t step = free_step(ordered[lane]);
            const uint32_t spare = free_step(lane_at[slot % num_banks]);
            // This frees `step` at the slot's bank, by exchanging it with `spare` along a path.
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
    return ordered;
}

} // namespace

void even_out_banks(half2_layout& layout, const util::csr_matrix& checks_of,
                    const std::vector<uint32_t>& tile_of) {
    constexpr size_t tries_per_position = 200;
    std::vector<std::array<int, num_banks>> loads(layout.check_tiles.size());
    // This adds (+1) or removes (-1) the edges of the column at position `from`, in the bank of
    // position `at`. It returns the change in the sum of the squared loads.
    const auto add_load = [&](size_t from, size_t at, int sign) {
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
        int change = add_load(first, first, -1);
        change += add_load(second, second, -1);
        change += add_load(first, second, +1);
        change += add_load(second, first, +1);
        std::swap(layout.columns[first], layout.columns[second]);
        return change;
    };

    for (size_t position = 0; position < layout.columns.size(); ++position)
        add_load(position, position, +1);
    std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the same layout every time
    for (size_t round = 0; round < tries_per_position; ++round) {
        for (const column_run& run : layout.runs) {
            const size_t first = size_t{run.first_tile} * tile_columns;
            const size_t count = size_t{run.end_tile - run.first_tile} * tile_columns;
            for (size_t position = first; position < first + count; ++position)
                if (const size_t other = first + random() % count;
                    position % num_banks != other % num_banks && swap(position, other) > 0)
                    swap(position, other);
        }
    }
}

lane_slots order_by_banks(lane_slots slots, uint32_t num_steps) {
    std::vector<std::array<uint32_t, warp_lanes>> conflict_steps;
    for (; num_steps > 0; --num_steps) {
        conflict_step next(slots, num_steps);
        if (!next.is_needed())
            break;
        conflict_steps.push_back(next.take());
    }
    lane_slots ordered = colour(slots, num_steps);
    for (const auto& step : conflict_steps)
        for (uint32_t lane = 0; lane < warp_lanes; ++lane)
            ordered[lane].push_back(step[lane]);
    return ordered;
}

} // namespace gr::qec::decode::bp
