// A matched edge e gives another edge f the probability of f given e: the probability of the errors
// that have both as components, divided by that of e.

#include "decode/matching/discount_rules.h"

#include "model/dem/matching_graph.h"

#include <cmath>

namespace gr::qec::decode::matching {
namespace {

/// The errors that have two edges as components.
struct edge_pair {
    uint32_t matched;
    uint32_t partner;
    double probability;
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

discount_rules_view upload_discount_rules(const error_model& model, const error_mechanisms& edges,
                                          const weighted_graph& graph, gpu::arena& into) {
    const double caution = caution_for(edges.probabilities);
    const std::vector<uint32_t> edge_of =
        matching_graph(model, merge_rule::likeliest).edge_of_component;
    std::vector<edge_pair> pairs;
    model.for_each_decomposed([&](std::span<const uint32_t> components, double probability) {
        for (const uint32_t first : components)
            for (const uint32_t second : components)
                if (edge_of[first] != edge_of[second])
                    pairs.push_back({edge_of[first], edge_of[second], probability});
    });
    std::ranges::stable_sort(
        pairs, {}, [](const edge_pair& pair) { return std::pair(pair.matched, pair.partner); });

    std::vector<uint32_t> first_rules{0};
    std::vector<discount_rule> rules;
    auto next = pairs.begin();
    for (uint32_t matched = 0; matched < edges.size(); ++matched) {
        while (next != pairs.end() && next->matched == matched) {
            const uint32_t partner = next->partner;
            double joint = 0;
            for (; next != pairs.end() && next->matched == matched && next->partner == partner;
                 ++next)
                joint = xor_probability(joint, next->probability);
            const double implied = std::min(0.5, caution * joint / edges.probabilities[matched]);
            if (implied > edges.probabilities[partner])
                rules.push_back({partner, graph.weights[partner] - graph.integer_weight(implied)});
        }
        first_rules.push_back(rules.size());
    }
    return {into.upload(first_rules), into.upload(rules)};
}

} // namespace gr::qec::decode::matching
