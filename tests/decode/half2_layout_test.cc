// Tests that the half2 kernel's layout holds exactly the graph, with few bank conflicts.

#include "decode/bp/half2/layout.h"

#include "model/dem/model_data.h"
#include "random_rows.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

namespace gr::qec::test {
namespace {

using namespace decode::bp;

/// The column that each slot belongs to, as the kernel's column phase sees it.
std::map<uint32_t, uint32_t> columns_by_slot(const half2_layout& layout) {
    std::map<uint32_t, uint32_t> columns;
    for (const column_run& run : layout.runs) {
        uint32_t slot = run.first_slot;
        for (size_t tile = run.first_tile; tile < run.end_tile; ++tile)
            for (uint32_t at = 0; at < run.degree * tile_columns; ++at)
                columns[slot++] = layout.columns[tile * tile_columns + at % tile_columns];
    }
    return columns;
}

TEST(half2_layout, has_each_check_read_exactly_its_columns) {
    for (unsigned seed = 0; seed < 24; ++seed) {
        const size_t num_checks = 3 + 17 * (seed % 7);
        const util::csr_matrix checks_of = random_rows(seed, size_t{40} * seed, num_checks, 9);
        const half2_layout layout = lay_out(checks_of, num_checks, seed % 2 == 0);
        const auto columns = columns_by_slot(layout);
        ASSERT_EQ(std::set(layout.check_slots.begin(), layout.check_slots.end()).size(),
                  layout.check_slots.size());

        std::vector<std::multiset<uint32_t>> visited(num_checks);
        for (size_t index = 0; index < layout.check_tiles.size(); ++index) {
            const check_tile tile = layout.check_tiles[index];
            ASSERT_LE(tile.num_steps, max_steps);
            for (uint32_t at = 0; at < tile.num_steps * warp_lanes; ++at) {
                const uint32_t slot = layout.check_slots[tile.first_step * warp_lanes + at];
                const uint32_t first_lane = at % warp_lanes - at % tile.lanes_per_check;
                ASSERT_LT(slot, layout.num_slots);
                if (slot < layout.first_padding_slot)
                    visited.at(layout.checks[index * warp_lanes + first_lane])
                        .insert(columns.at(slot));
            }
        }
        const util::csr_matrix expected = util::transposed(checks_of, num_checks);
        for (size_t check = 0; check < num_checks; ++check)
            EXPECT_TRUE(std::ranges::equal(visited[check], expected[check])) << "seed " << seed;
    }
}

TEST(half2_layout, leaves_few_bank_conflicts) {
    const model code = model::from_circuit(circuit::builtin("bb72")).one_basis("Z");
    const error_model& tables = model_data::of(code).get_error_model();
    util::csr_matrix checks_of;
    for (size_t error = 0; error < tables.errors.size(); ++error)
        checks_of.push_back(tables.detectors_of(tables.errors.effects[error]));
    const half2_layout layout = lay_out(checks_of, tables.num_detectors, true);

    size_t num_passes = 0;
    for (size_t first = 0; first < layout.check_slots.size(); first += warp_lanes) {
        std::array<size_t, 32> loads{};
        for (size_t lane = 0; lane < warp_lanes; ++lane)
            ++loads[layout.check_slots[first + lane] % loads.size()];
        num_passes += std::ranges::max(loads);
    }
    EXPECT_LE(num_passes, layout.check_slots.size() / warp_lanes * 102 / 100);
}

} // namespace
} // namespace gr::qec::test
