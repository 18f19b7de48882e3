// Runs the search for matching's gap on a simulated warp of 32 lanes, so that its warp code is
// checked without a GPU.

#include "decode/fiber_warp.h"
#include "decode/matching/tables.h"
#include "decode/pymatching/graph.h"
#include "model/dem/basis_split.h"
#include "model/dem/model_data.h"

#include <gnuradio/qec/model/circuit.h>

#include <gtest/gtest.h>

namespace gr::qec::test {
namespace {

namespace matching = decode::matching;

/// Returns the gap of a shot, from memory that holds rubbish wherever nothing may rely on it.
template <class Lanes, class Run>
float gap_of(const matching::matching_tables& tables, const std::vector<uint8_t>& shot, Run run) {
    const matching::shot_matcher& matcher = tables.view();
    const gpu::stop_flag never_raised(gpu::host_device());
    float gap = -1;
    const decode::batch one_shot{
        .num_shots = 1, .detectors = shot.data(), .stop = never_raised.view(), .gap = &gap};
    std::vector<uint8_t> scratch(table_scratch_bytes(matcher), 0x5A);
    std::vector<uint32_t> first_edges(1 + matcher.table_capacity);
    const auto in_dirty_memory = [&](const matching::workspace_layout& layout, auto step) {
        std::vector<uint8_t> bytes(layout.total_bytes(), 0xA5);
        std::fill(&bytes[layout.discounts], &bytes[layout.offers], 0);
        run([&] { step(matching::workspace::in(layout, bytes.data())); });
    };
    in_dirty_memory(tables.full_layout(), [&](const matching::workspace& memory) {
        decode_shot<Lanes>(matcher, one_shot, 0, scratch.data(), memory,
                           {nullptr, first_edges.data()});
    });
    in_dirty_memory(tables.gap_layout(true), [&](const matching::workspace& memory) {
        tables.gap_finders().at(0).lower_gap<Lanes>(matcher, one_shot, 0, scratch.data(), memory,
                                                    {nullptr, first_edges.data()});
    });
    return gap;
}

void expect_a_warps_gap_to_agree(matching::matcher_options options) {
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    const model surface = model::from_circuit(circuit::builtin("surface", {.distance = 5}));
    const error_model errors = split_by_basis(model_data::of(surface).get_error_model());
    options.finds_gap = true;
    const matching::matching_tables tables(
        errors,
        decode::matching_edges(errors, {"matching", {decode::merge_strategy_parameter()}, {}}),
        options, gpu::host_device());
    for (int num_events = 0; num_events <= 100; num_events += 10) {
        std::vector<uint8_t> shot(surface.detector_bytes());
        for (int count = 0; count < num_events; ++count)
            util::flip_bit(shot.data(), random() % surface.num_detectors());
        const float expected = gap_of<gpu::warp_lanes>(tables, shot, [](auto body) { body(); });
        EXPECT_TRUE(expected >= 0 && std::isfinite(expected));
        EXPECT_EQ(gap_of<fiber_warp>(tables, shot, [](auto body) { fiber_warp::run(body); }),
                  expected)
            << num_events;
    }
}

TEST(gap, is_the_same_for_a_warp_with_the_table) {
    expect_a_warps_gap_to_agree({.max_table_bytes = 1 << 26});
}

TEST(gap, is_the_same_for_a_warp_with_the_local_search) { expect_a_warps_gap_to_agree({}); }

TEST(gap, is_the_same_for_a_warp_with_correlations) {
    expect_a_warps_gap_to_agree(
        {.is_correlated = true, .max_table_bytes = 1 << 26, .table_capacity = 40});
}

} // namespace
} // namespace gr::qec::test
