// Tests that a model keeps each error as it was written, and maps it to its matching edges.

#include "model/dem/matching_graph.h"
#include "model/dem/model_data.h"

#include <gtest/gtest.h>

namespace gr::qec::test {
namespace {

using indices = std::vector<uint32_t>;
constexpr uint32_t no_error = written_errors::no_error;

indices row_of(const util::csr_matrix& matrix, size_t row) {
    return {matrix[row].begin(), matrix[row].end()};
}

/// Detector d is target d, and L0 is target 4.
constexpr const char* decomposed_text = R"(
    error(0.1) D0 D1
    error(0) D2 ^ D3 L0
    error(0.2) D1 D0
    error(0.7) D0 D1 ^ D2 L0
    error(0.3) D2
    error(0.1) D3 D3
)";

TEST(written_errors, keep_their_indices_through_merging_and_a_probability_of_0) {
    const model decomposed = model::from_dem_text(decomposed_text);
    const error_model& tables = model_data::of(decomposed).get_error_model();
    EXPECT_EQ(tables.written.probabilities, (std::vector{0.1, 0.0, 0.2, 0.7, 0.3, 0.1}));
    EXPECT_EQ(tables.written.merged, (indices{0, no_error, 0, 1, 2, no_error}));
    EXPECT_EQ(row_of(tables.written.targets, 1), (indices{2, written_errors::separator, 3, 4}));
    EXPECT_EQ(row_of(tables.written.targets, 5), indices{});
}

TEST(written_errors, map_to_the_edges_of_their_components) {
    const model decomposed = model::from_dem_text(decomposed_text);
    const error_model& tables = model_data::of(decomposed).get_error_model();
    const matching_graph graph(tables, merge_rule::likeliest);
    ASSERT_EQ(graph.edges.size(), 2U);
    // The components "D2 L0" and "D2" are parallel, so they share an edge.
    const std::vector<indices> expected{{0}, {}, {0}, {0, 1}, {1}, {}};
    for (size_t error = 0; error < expected.size(); ++error)
        EXPECT_EQ(graph.edges_of(tables, error), expected[error]) << error;
}

TEST(written_errors, are_the_columns_of_a_matrix) {
    const model matrix = model::from_matrices({{0, 1, 3}, {1, 2}}, {}, {0.1, 0, 0.9, 0.2});
    const error_model& tables = model_data::of(matrix).get_error_model();
    EXPECT_EQ(tables.written.probabilities, (std::vector{0.1, 0.0, 0.9, 0.2}));
    EXPECT_EQ(tables.written.merged, (indices{0, no_error, 2, 3}));
    EXPECT_EQ(row_of(tables.written.targets, 1), (indices{0, 1}));
    const matching_graph graph(tables, merge_rule::likeliest);
    const std::vector<indices> expected{{0}, {}, {1}, {0}};
    for (size_t error = 0; error < expected.size(); ++error)
        EXPECT_EQ(graph.edges_of(tables, error), expected[error]) << error;
}

} // namespace
} // namespace gr::qec::test
