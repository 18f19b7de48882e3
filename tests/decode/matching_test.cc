// Tests the matcher below its decoders: under weights that change in each shot, and on a simulated
// warp of 32 lanes, so that its warp code is checked without a GPU.

#include "decode/fiber_warp.h"
#include "decode/matching/workers.h"
#include "decode/pymatching/graph.h"
#include "model/dem/model_data.h"

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <pymatching/sparse_blossom/driver/mwpm_decoding.h>
#include <pymatching/sparse_blossom/driver/user_graph.h>

#include <filesystem>
#include <fstream>

namespace gr::qec::test {
namespace {

namespace matching = decode::matching;

/// Returns the model of two square grids whose left sides are boundaries, with errors that flip an
/// edge of each. The fewer distinct weights it has, the more ties there are.
model grid_model(int side, int num_weights, std::mt19937& random) {
    std::vector<std::string> edges;
    for (int at = 0; at < 2 * side * side; ++at) {
        const auto add = [&](const std::string& ends) {
            edges.push_back(fmt::format("{} L{}", ends, random() % 40));
        };
        add(at % side == 0 ? fmt::format("D{}", at) : fmt::format("D{} D{}", at, at - 1));
        if (at % (side * side) >= side)
            add(fmt::format("D{} D{}", at, at - side));
    }
    std::string text;
    const auto add_error = [&](const std::string& targets) {
        text += fmt::format("error({}) {}\n",
                            0.02 / (1.0 + static_cast<double>(random() % num_weights)), targets);
    };
    const size_t half = edges.size() / 2;
    for (size_t edge = 0; edge < half; ++edge) {
        add_error(edges[edge]);
        add_error(edges[half + edge]);
        for (size_t step = 0; step < 3; ++step)
            add_error(edges[edge] + " ^ " + edges[half + (edge + step) % half]);
    }
    return model::from_dem_text(text);
}

error_mechanisms edges_of(const error_model& errors) {
    return decode::matching_edges(errors, {"matching", {decode::merge_strategy_parameter()}, {}});
}

/// Returns a workspace's memory, with rubbish wherever the matcher must not rely on it.
std::vector<uint8_t> dirty_memory(const matching::workspace_layout& layout, std::mt19937& random) {
    std::vector<uint8_t> memory(layout.total_bytes());
    std::ranges::generate(memory, std::ref(random));
    std::fill(&memory[layout.discounts], &memory[layout.offers], 0);
    return memory;
}

void expect_a_warp_to_agree(const matching::matcher_options& options) {
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    const gpu::stop_flag never_raised(gpu::host_device());
    for (const int num_weights : {1, 1000}) {
        const model grid = grid_model(12, num_weights, random);
        const error_model& errors = model_data::of(grid).get_error_model();
        const matching::matching_tables tables(errors, edges_of(errors), options,
                                               gpu::host_device());
        const matching::workspace_layout layout = tables.full_layout();
        for (int num_events = 0; num_events <= 60; num_events += 15) {
            std::vector<uint8_t> shot(grid.detector_bytes());
            for (int count = 0; count < num_events; ++count)
                util::flip_bit(shot.data(), random() % grid.num_detectors());
            const auto answer = [&](bool as_warp) {
                std::tuple result(std::vector<uint8_t>(grid.observable_bytes()), uint8_t{9}, -1.0);
                auto& [observables, status, weight] = result;
                const decode::batch one_shot{1,       shot.data(), observables.data(), &status,
                                             &weight, nullptr,     never_raised.view()};
                std::vector<uint8_t> bytes = dirty_memory(layout, random);
                const auto memory = matching::workspace::in(layout, bytes.data());
                std::vector<uint8_t> scratch(table_scratch_bytes(tables.view()), 0x5A);
                std::vector<uint32_t> row(1 + tables.view().table_capacity, 7);
                if (as_warp)
                    fiber_warp::run([&] {
                        decode_shot<fiber_warp>(tables.view(), one_shot, 0, scratch.data(), memory,
                                                {nullptr, row.data()});
                    });
                else
                    decode_shot<gpu::warp_lanes>(tables.view(), one_shot, 0, scratch.data(), memory,
                                                 {nullptr, row.data()});
                EXPECT_EQ(status, 0);
                return result;
            };
            ASSERT_EQ(answer(true), answer(false)) << num_weights << " " << num_events;
        }
    }
}

TEST(matching, gives_a_warp_the_answers_of_one_thread_with_the_table) {
    expect_a_warp_to_agree({.max_table_bytes = 1 << 26, .table_capacity = 40});
}

TEST(matching, gives_a_warp_the_answers_of_one_thread_with_the_local_search) {
    expect_a_warp_to_agree({});
}

TEST(matching, gives_a_warp_the_answers_of_one_thread_with_correlations) {
    expect_a_warp_to_agree(
        {.is_correlated = true, .max_table_bytes = 1 << 26, .table_capacity = 40});
}

TEST(matching, gives_up_a_large_tree_when_the_batch_is_stopped) {
    std::string chain = "error(0.1) D0 L0\n";
    for (int node = 1; node < 5000; ++node)
        chain += fmt::format("error(0.1) D{} D{}\n", node - 1, node);
    const model source = model::from_dem_text(chain);
    const error_model& errors = model_data::of(source).get_error_model();
    const matching::matching_tables tables(errors, edges_of(errors), {}, gpu::host_device());
    const matching::workspace_layout layout = tables.full_layout();
    std::vector<uint8_t> memory(layout.total_bytes());
    std::vector<uint8_t> shot(source.detector_bytes());
    util::flip_bit(shot.data(), 4999);
    gpu::stop_flag stop(gpu::host_device());
    for (const bool is_stopped : {true, false}) {
        stop.set(is_stopped);
        int64_t weight = 0;
        size_t num_edges = 0;
        EXPECT_EQ(tables.view().match_once<gpu::warp_lanes>(
                      shot.data(), matching::workspace::in(layout, memory.data()), nullptr,
                      stop.view(), weight, [&](uint32_t, bool) { ++num_edges; }),
                  !is_stopped);
        EXPECT_EQ(num_edges, is_stopped ? 0 : 5000);
    }
}

/// Matches shots under weights of their own, and compares with a PyMatching built for each.
class per_shot_weights {
public:
    explicit per_shot_weights(const model& source)
        : d_errors(model_data::of(source).get_error_model()),
          d_tables(d_errors, edges_of(d_errors), {}, gpu::host_device()),
          d_layout(d_tables.full_layout()), d_memory(d_layout.total_bytes()) {}

    const matching::graph_view& graph() const { return d_tables.view().graph; }

    /// Expects the edges that are found to explain the shot, and to weigh what PyMatching's do.
    void expect_exact(const uint8_t* shot, const std::vector<int32_t>& weights) {
        std::vector<uint8_t> rest(shot, shot + util::packed_bytes(graph().num_nodes));
        int64_t total = 0;
        int64_t path_weight = 0;
        ASSERT_TRUE(d_tables.view().match_once<gpu::warp_lanes>(
            shot, matching::workspace::in(d_layout, d_memory.data()), weights.data(),
            d_never_raised.view(), path_weight, [&](uint32_t edge, bool is_undone) {
                total += is_undone ? -weights[edge] : weights[edge];
                for (const uint32_t end : {graph().ends[edge].one, graph().ends[edge].other})
                    if (end != matching::boundary_node)
                        util::flip_bit(rest.data(), end);
            }));
        ASSERT_EQ(std::ranges::count(rest, 0), rest.size());
        ASSERT_EQ(total, weight_by_pymatching(shot, weights));
    }

private:
    int64_t weight_by_pymatching(const uint8_t* shot, const std::vector<int32_t>& weights) const {
        pm::UserGraph peer(graph().num_nodes, 1);
        for (uint32_t edge = 0; edge < graph().num_edges; ++edge) {
            // PyMatching doubles weights that are integers.
            const double weight = weights[edge] / 2.0;
            if (const auto [one, other] = graph().ends[edge]; other == matching::boundary_node)
                peer.add_or_merge_boundary_edge(one, {}, weight, -1);
            else
                peer.add_or_merge_edge(one, other, {}, weight, -1);
        }
        std::vector<uint64_t> events;
        for (uint32_t node = 0; node < graph().num_nodes; ++node)
            if (util::get_bit(shot, node))
                events.push_back(node);
        return pm::decode_detection_events_for_up_to_64_observables(peer.get_mwpm(), events, false)
            .weight;
    }

    const error_model& d_errors;
    const matching::matching_tables d_tables;
    const matching::workspace_layout d_layout;
    std::vector<uint8_t> d_memory;
    const gpu::stop_flag d_never_raised{gpu::host_device()};
};

TEST(matching, finds_pymatchings_weight_on_random_graphs_under_weights_for_each_shot) {
    std::mt19937 random(2); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    for (int trial = 0; trial < 150; ++trial) {
        // A hub gives some graphs a node with more edges than a warp has lanes.
        const size_t num_nodes = 2 + random() % 200;
        std::string text;
        for (size_t edge = 0; edge < num_nodes * (1 + trial % 4); ++edge) {
            const size_t one = trial % 5 == 0 && edge % 3 == 0 ? 0 : random() % num_nodes;
            const size_t other = (one + 1 + random() % (num_nodes - 1)) % num_nodes;
            text += edge < static_cast<size_t>(trial % 3)
                        ? fmt::format("error(0.1) D{}\n", one)
                        : fmt::format("error(0.1) D{} D{}\n", one, other);
        }
        const model source = model::from_dem_text(text);
        per_shot_weights matcher(source);
        for (const int32_t spread : {1, 3, 10, 1000, 100'000}) {
            std::vector<uint8_t> shot(source.detector_bytes());
            std::vector<int32_t> weights;
            const size_t rarity = 2 + random() % 12;
            for (uint32_t edge = 0; edge < matcher.graph().num_edges; ++edge) {
                const auto size = static_cast<int32_t>(random() % (spread + 1));
                weights.push_back(random() % 20 == 0 ? -2 * size : 2 * size);
                const auto [one, other] = matcher.graph().ends[edge];
                if (random() % rarity != 0)
                    continue;
                util::flip_bit(shot.data(), one);
                if (other != matching::boundary_node)
                    util::flip_bit(shot.data(), other);
            }
            ASSERT_NO_FATAL_FAILURE(matcher.expect_exact(shot.data(), weights)) << trial;
        }
    }
}

TEST(matching, finds_pymatchings_weight_on_sycamore_under_weights_for_each_shot) {
    const char* data = std::getenv("GR_QEC_DATA"); // NOLINT(concurrency-mt-unsafe)
    if (data == nullptr)
        GTEST_SKIP() << "the public data sets are absent: set GR_QEC_DATA";
    const auto folder = std::filesystem::path(data) / "sycamore/d5_r15";
    const model source = model::from_dem_file(folder / "circuit_detector_error_model.dem");
    per_shot_weights matcher(source);
    std::ifstream file(folder / "detection_events.b8", std::ios::binary);
    std::mt19937 random(3); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    std::uniform_real_distribution<double> factor(-0.05, 1.0);
    std::vector<uint8_t> shot(source.detector_bytes());
    std::vector<int32_t> weights(matcher.graph().num_edges);
    for (int count = 0; count < 10'000; ++count) {
        ASSERT_TRUE(file.read(reinterpret_cast<char*>(shot.data()), std::ssize(shot)));
        for (size_t edge = 0; edge < weights.size(); ++edge)
            weights[edge] =
                2 * static_cast<int32_t>(factor(random) * matcher.graph().weights[edge] / 2);
        ASSERT_NO_FATAL_FAILURE(matcher.expect_exact(shot.data(), weights)) << count;
    }
}

} // namespace
} // namespace gr::qec::test
