// Tests that a matching graph's integer weights keep its longest path within a limit.

#include "decode/pymatching/graph.h"

#include <gtest/gtest.h>

#include <numeric>

namespace gr::qec::decode {
namespace {

/// Returns the weights of a chain of edges from the boundary, if no radius may reach 2^29.
std::vector<uint32_t> chain_weights(uint32_t length) {
    util::csr_matrix edges{{0, 1}, {0}};
    for (uint32_t detector = 1; detector < length; ++detector)
        edges.push_back(std::array{detector - 1, detector});
    const error_model model = model_of_columns(length, 0, edges, std::vector(length, 0.1));
    return integer_weights(model.components, max_weight_scale(model, model.components, 0x1p29))
        .of_edge;
}

TEST(integer_weights, are_pymatchings_unless_a_path_would_be_too_long) {
    EXPECT_EQ(chain_weights(15).front(), (1U << 25) - 2);
    for (const uint32_t length : {17, 100, 10'000}) {
        const std::vector<uint32_t> weights = chain_weights(length);
        const uint64_t total = std::reduce(weights.begin(), weights.end(), uint64_t{0});
        EXPECT_LT(total, 1U << 29);
        EXPECT_GT(total, 0.99 * (1U << 29));
    }
}

} // namespace
} // namespace gr::qec::decode
