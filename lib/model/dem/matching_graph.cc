// Merges the components of a model's errors, which are the parts between `^` separators, into the
// edges of its matching graph. Components that flip the same detectors become one edge.

#include "model/dem/matching_graph.h"

#include <boost/container_hash/hash.hpp>

#include <algorithm>
#include <optional>
#include <unordered_map>

namespace gr::qec {
namespace {

/// The two nodes that an edge joins. The boundary is UINT32_MAX.
using node_pair = std::pair<uint32_t, uint32_t>;

/// Returns whether component `one` is likelier than `other`. A tie goes by the detectors and
/// observables that they flip, so that the order of the model's lines does not matter.
bool is_likelier(const error_mechanisms& components, size_t one, size_t other) {
    if (components.probabilities[one] != components.probabilities[other])
        return components.probabilities[one] > components.probabilities[other];
    return std::ranges::lexicographical_compare(components.effects[one], components.effects[other]);
}

/// Returns whether a later parallel component takes the place of the one that an edge stands for.
bool replaces(merge_rule rule, const error_mechanisms& components, size_t later, size_t earlier) {
    if (rule == merge_rule::likeliest)
        return is_likelier(components, later, earlier);
    if (rule == merge_rule::smallest_weight)
        return components.probabilities[later] > components.probabilities[earlier];
    return rule == merge_rule::replace;
}

} // namespace

matching_graph::matching_graph(const error_model& model, merge_rule rule) {
    const error_mechanisms& components = model.components;
    // Each edge takes its detectors and observables from one of its components.
    std::vector<size_t> representatives;
    std::unordered_map<node_pair, uint32_t, boost::hash<node_pair>> edge_between;
    for (size_t component = 0; component < components.size(); ++component) {
        const auto detectors = model.detectors_of(components.effects[component]);
        const auto [found, is_new] = edge_between.try_emplace(
            {detectors[0], detectors.size() == 2 ? detectors[1] : UINT32_MAX}, edges.size());
        const uint32_t edge = edge_of_component.emplace_back(found->second);
        const double p = components.probabilities[component];
        if (is_new) {
            representatives.push_back(component);
            edges.probabilities.push_back(p);
        } else if (rule == merge_rule::independent) {
            edges.probabilities[edge] = xor_probability(edges.probabilities[edge], p);
        } else if (replaces(rule, components, component, representatives[edge])) {
            representatives[edge] = component;
            edges.probabilities[edge] = p;
        }
    }
    for (const size_t component : representatives)
        edges.effects.push_back(components.effects[component]);
}

std::vector<uint32_t> matching_graph::edges_of(const error_model& model,
                                               size_t written_error) const {
    std::vector<uint32_t> found;
    for (const uint32_t component : model.written.components[written_error])
        found.push_back(edge_of_component[component]);
    return found;
}

util::csr_matrix matching_graph::edges_of_merged_errors(const error_model& model) const {
    const written_errors& written = model.written;
    std::vector<std::optional<size_t>> shortest(model.errors.size());
    for (size_t error = 0; error < written.components.size(); ++error) {
        if (written.merged[error] == written_errors::no_error)
            continue;
        std::optional<size_t>& best = shortest[written.merged[error]];
        if (!best || written.components[error].size() < written.components[*best].size())
            best = error;
    }
    util::csr_matrix rows;
    for (const std::optional<size_t>& error : shortest)
        rows.push_back(error ? edges_of(model, *error) : std::vector<uint32_t>());
    return rows;
}

} // namespace gr::qec
