#include "decode/pymatching/matching_graph.h"

#include <boost/container_hash/hash.hpp>

#include <unordered_map>

namespace gr::qec::decode {
namespace {

constexpr size_t boundary = SIZE_MAX;

using edge = std::pair<size_t, size_t>;

edge edge_of(const error_model& model, size_t part) {
    const auto detectors = model.detectors_of(model.parts.effects[part]);
    return {detectors[0], detectors.size() == 2 ? detectors[1] : boundary};
}

/// The likeliest part on each edge, in the order in which the edges first appear.
std::vector<size_t> winning_parts(const error_model& model) {
    const mechanisms& parts = model.parts;
    const auto beats = [&](size_t challenger, size_t holder) {
        if (parts.probabilities[challenger] != parts.probabilities[holder])
            return parts.probabilities[challenger] > parts.probabilities[holder];
        return std::ranges::lexicographical_compare(parts.effects[challenger],
                                                    parts.effects[holder]);
    };
    std::vector<size_t> winners;
    std::unordered_map<edge, size_t, boost::hash<edge>> places;
    for (size_t part = 0; part < parts.size(); ++part) {
        const auto [place, is_new] = places.try_emplace(edge_of(model, part), winners.size());
        if (is_new)
            winners.push_back(part);
        else if (beats(part, winners[place->second]))
            winners[place->second] = part;
    }
    return winners;
}

void add_correlations(const error_model& model, pm::UserGraph& graph) {
    std::map<edge, std::map<edge, double>> joint;
    const auto add = [&](size_t first, size_t second, double probability) {
        double& so_far = joint[edge_of(model, first)][edge_of(model, second)];
        so_far = either(so_far, probability);
    };
    for (size_t part = 0; part < model.parts.size(); ++part)
        add(part, part, model.parts.probabilities[part]);
    for (size_t error = 0; error < model.composites.size(); ++error)
        for (const uint32_t first : model.composites[error])
            for (const uint32_t second : model.composites[error])
                if (edge_of(model, first) != edge_of(model, second))
                    // PyMatching's weight for a smaller probability would overflow.
                    add(first, second, std::max(model.composite_probabilities[error], 1e-300));
    graph.populate_implied_edge_weights(joint);
}

} // namespace

std::unique_ptr<pm::UserGraph> make_matching_graph(const error_model& model, bool correlated) {
    auto graph = std::make_unique<pm::UserGraph>(model.num_detectors, model.num_observables);
    for (const size_t part : winning_parts(model)) {
        const auto [first, second] = edge_of(model, part);
        const std::vector<uint32_t> flipped = model.observables_of(model.parts.effects[part]);
        const std::vector<size_t> observables(flipped.begin(), flipped.end());
        const double p = model.parts.probabilities[part];
        if (second == boundary)
            graph->add_or_merge_boundary_edge(first, observables, weight_of(p), p);
        else
            graph->add_or_merge_edge(first, second, observables, weight_of(p), p);
    }
    if (correlated)
        add_correlations(model, *graph);
    return graph;
}

} // namespace gr::qec::decode
