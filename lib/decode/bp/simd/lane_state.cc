// Allocates the state of one thread of the SIMD implementation of Relay-BP.

#include "decode/bp/simd/lane_state.h"

namespace gr::qec::decode::bp::simd {
namespace {

/// Allocates `count` aligned vectors of zeros, and at least one. It throws std::bad_alloc if it
/// cannot.
hwy::AlignedFreeUniquePtr<float[]> zero_vectors(size_t count, size_t num_lanes) {
    const size_t size = std::max<size_t>(count, 1) * num_lanes;
    auto result = hwy::AllocateAligned<float>(size);
    if (!result)
        throw std::bad_alloc();
    std::fill_n(result.get(), size, 0.0F);
    return result;
}

} // namespace

lane_state::lane_state(const layout& graph, size_t num_lanes)
    : syndromes(graph.initial_checks.size()), gammas(zero_vectors(graph.columns.size(), num_lanes)),
      chosen(util::round_up(graph.columns.size(), sizeof(uint64_t) / sizeof(lane_set))),
      marginals(zero_vectors(graph.columns.size(), num_lanes)),
      checks(zero_vectors(vectors_per_check * graph.initial_checks.size(), num_lanes)),
      spill(zero_vectors(size_t{2} * graph.max_degree, num_lanes)), signs(graph.edges.size()),
      parities(graph.initial_checks.size()) {}

size_t lane_state::bytes_for(const problem& problem, size_t num_lanes) {
    const size_t num_vectors =
        2 * problem.checks.size() + vectors_per_check * problem.syndrome_map.sources.size();
    return num_vectors * num_lanes * sizeof(float) + problem.num_edges() * sizeof(lane_set);
}

} // namespace gr::qec::decode::bp::simd
