// Builds the tables for assembly, which turns matched edges back into the model's whole errors. It
// sorts those errors into the ones that are one edge and the ones that join several.

#include "decode/matching/assembly_tables.h"

#include "model/dem/matching_graph.h"

#include <cmath>
#include <random>

namespace gr::qec::decode::matching {
namespace {

/// An edge that no error is alone counts as this much heavier than it is in the matching graph.
constexpr double penalty_for_no_error = 10;

/// Rounds a weight to the integer units in which assembly compares weights.
int32_t in_steps(double weight) {
    return static_cast<int32_t>(std::round(weight * assembly_view::weight_steps));
}

/// Returns the hash of each edge's true observables. Each of the first 32 has a bit of its own.
std::vector<uint32_t> classes_of(const error_model& model, const error_mechanisms& edges) {
    std::mt19937 random; // NOLINT(cert-msc32-c,cert-msc51-cpp): the hash must never change
    std::vector<uint32_t> hashes(model.num_observables);
    for (uint32_t at = 0; at < model.num_observables - model.num_marker_observables; ++at)
        hashes[at] = at < 32 ? 1U << at : random();
    std::vector<uint32_t> classes(edges.size());
    for (size_t edge = 0; edge < edges.size(); ++edge)
        for (const uint32_t observable : model.observables_of(edges.effects[edge]))
            classes[edge] ^= hashes[observable];
    return classes;
}

} // namespace

assembly_view upload_assembly(const error_model& model, gpu::arena& into) {
    const matching_graph graph(model, merge_rule::likeliest);
    const util::csr_matrix edges_of_errors = graph.edges_of_merged_errors(model);
    const auto weight_at = [&](uint32_t error) {
        return in_steps(weight_of(model.errors.probabilities[error]));
    };

    std::vector<lone_error> lone_errors;
    for (const double probability : graph.edges.probabilities)
        lone_errors.push_back({absent, in_steps(weight_of(probability) + penalty_for_no_error)});
    std::vector<std::vector<uint32_t>> starting_at(graph.edges.size());
    const bool has_varying = !model.varying.empty();
    util::csr_matrix lone_edges;
    for (uint32_t error = 0; error < edges_of_errors.size(); ++error) {
        const auto edges = edges_of_errors[error];
        lone_edges.push_back(edges.first(edges.size() == 1 ? 1 : 0));
        if (edges.size() == 2 || edges.size() == 3)
            starting_at[edges[0]].push_back(error);
        else if (edges.size() == 1 && (lone_errors[edges[0]].error == absent ||
                                       weight_at(error) < lone_errors[edges[0]].weight))
            lone_errors[edges[0]] = {error, weight_at(error)};
    }

    std::vector<uint32_t> first_joints{0};
    std::vector<joint_error> joints;
    std::vector<uint32_t> joint_indices;
    for (const std::vector<uint32_t>& errors : starting_at) {
        for (const uint32_t error : errors) {
            const auto edges = edges_of_errors[error];
            int32_t gain = -weight_at(error);
            for (const uint32_t edge : edges)
                gain += lone_errors[edge].weight;
            // Two parallel components cancel, so such an error is not the sum of a set of edges.
            const bool has_repeat = std::ranges::any_of(
                edges, [&](uint32_t edge) { return std::ranges::count(edges, edge) > 1; });
            if ((gain > 0 || has_varying) && !has_repeat) {
                joints.push_back({{edges[0], edges[1], edges.back()}, gain});
                joint_indices.push_back(error);
            }
        }
        first_joints.push_back(joints.size());
    }
    return {into.upload(lone_errors),
            into.upload(first_joints),
            into.upload(joints),
            into.upload(joint_indices),
            static_cast<uint32_t>(joints.size()),
            into.upload(classes_of(model, graph.edges)),
            has_varying ? into.upload(util::transposed(lone_edges, graph.edges.size()))
                        : util::csr_view{}};
}

} // namespace gr::qec::decode::matching
