// Works out the discounts of correlated matching. A matched edge e gives another edge f the
// probability of f given e: the probability of the errors that have both as components, divided by
// that of e.

#include "decode/matching/discount_rules.h"

#include "model/dem/matching_graph.h"

#include <cmath>

namespace gr::qec::decode::matching {
namespace {

/// A written error that has two edges as components.
struct edge_pair {
    uint32_t matched;
    uint32_t partner;
    uint32_t error;
};

/// Returns the factor by which the conditional probabilities are scaled.
///
/// One matched edge discounts several others at once, though a single error can have only one of
/// them. At low noise, a chain of such edges is lighter than the true errors, which costs a unit of
/// the code's distance. So the factor falls with the typical edge's probability, until a discount
/// is worth only about a third of an edge. At usual noise, full discounts fail least.
double caution_for(std::vector<double> probabilities) {
    constexpr double usual_noise = 4e-4;
    constexpr double min_gain = 100;
    if (probabilities.empty())
        return 1;
    const auto middle = probabilities.begin() + std::ssize(probabilities) / 2;
    std::ranges::nth_element(probabilities, middle);
    return std::min(1.0, std::max(std::pow(*middle / usual_noise, 2), min_gain * *middle));
}

} // namespace

/// Returns the pairs of edges that are components of one error.
edge_pairs pairs_of_edges(const error_model& model, const error_mechanisms& edges) {
    const std::vector<uint32_t> edge_of =
        matching_graph(model, merge_rule::likeliest).edge_of_component;
    std::vector<edge_pair> pairs;
    for (uint32_t error = 0; error < model.written.components.size(); ++error)
        for (const uint32_t first : model.written.components[error])
            for (const uint32_t second : model.written.components[error])
                if (edge_of[first] != edge_of[second])
                    pairs.push_back({edge_of[first], edge_of[second], error});
    std::ranges::stable_sort(
        pairs, {}, [](const edge_pair& pair) { return std::pair(pair.matched, pair.partner); });

    edge_pairs result{.caution = caution_for(edges.probabilities)};
    auto next = pairs.begin();
    for (uint32_t matched = 0; matched < edges.size(); ++matched) {
        std::vector<uint32_t> partners;
        while (next != pairs.end() && next->matched == matched) {
            const uint32_t partner = partners.emplace_back(next->partner);
            std::vector<uint32_t> errors;
            for (; next != pairs.end() && next->matched == matched && next->partner == partner;
                 ++next)
                errors.push_back(next->error);
            result.errors.push_back(errors);
        }
        result.partners.push_back(partners);
    }
    return result;
}

discount_rules_view upload_discount_rules(const error_model& model, const error_mechanisms& edges,
                                          const weighted_graph& graph, gpu::arena& into) {
    const edge_pairs pairs = pairs_of_edges(model, edges);
    std::vector<uint32_t> first_rules{0};
    std::vector<discount_rule> rules;
    size_t pair = 0;
    for (uint32_t matched = 0; matched < edges.size(); ++matched) {
        for (const uint32_t partner : pairs.partners[matched]) {
            double joint = 0;
            for (const uint32_t error : pairs.errors[pair++]) {
                const double p = model.written.probabilities[error];
                joint = xor_probability(joint, std::min(p, 1 - p));
            }
            const double implied =
                std::min(0.5, pairs.caution * joint / edges.probabilities[matched]);
            if (implied > edges.probabilities[partner])
                rules.push_back({partner, graph.weights[partner] - graph.integer_weight(implied)});
        }
        first_rules.push_back(rules.size());
    }
    return {into.upload(first_rules), into.upload(rules)};
}

} // namespace gr::qec::decode::matching
