// Finds the decomposed errors that matching would get wrong although they could be edges, by a
// shortest-path search around each, and builds the model again with their components joined.

#include "model/dem/decomposition_repair.h"

#include "model/dem/detector_sets.h"
#include "model/dem/matching_graph.h"

#include <cmath>
#include <optional>
#include <queue>
#include <unordered_map>

namespace gr::qec {
namespace {

using target_list = std::vector<uint32_t>;

/// A set of edges, of which only the total weight and the flipped observables are kept.
struct path {
    double weight = 0;
    /// The observables, as sorted targets.
    target_list flips;

    path joined_with(double other_weight, std::span<const uint32_t> other_flips) const {
        path sum{weight + other_weight};
        std::ranges::set_symmetric_difference(flips, other_flips, std::back_inserter(sum.flips));
        return sum;
    }
};

/// Matches the syndromes of one or two detection events.
class pair_matcher {
public:
    explicit pair_matcher(const error_model& model)
        : d_model(model), d_edges(matching_graph(model, merge_rule::likeliest).edges),
          d_edges_at(
              util::transposed(d_edges.effects, model.num_detectors + model.num_observables)) {}

    /// Returns the lightest matching, or one of infinite weight if the search for it was cut short.
    path match(std::span<const uint32_t> events) const {
        if (events.size() == 1)
            return shortest_path(events[0], boundary, HUGE_VAL);
        const path second = shortest_path(events[1], boundary, HUGE_VAL);
        const path apart =
            shortest_path(events[0], boundary, HUGE_VAL).joined_with(second.weight, second.flips);
        const path together = shortest_path(events[0], events[1], apart.weight);
        return together.weight <= apart.weight ? together : apart;
    }

private:
    static constexpr uint32_t boundary = UINT32_MAX;
    /// The ends of one error are close together, so a search gives up after this many nodes.
    static constexpr size_t max_nodes = 256;

    /// Runs Dijkstra's algorithm, on paths that weigh at most `limit` and do not cross the
    /// boundary.
    path shortest_path(uint32_t from, uint32_t to, double limit) const {
        using entry = std::pair<double, uint32_t>;
        std::priority_queue<entry, std::vector<entry>, std::greater<>> frontier;
        std::unordered_map<uint32_t, path> best{{from, {}}};
        frontier.emplace(0, from);
        for (size_t num_settled = 0; !frontier.empty() && num_settled < max_nodes;) {
            const auto [weight, node] = frontier.top();
            frontier.pop();
            const path here = best.at(node);
            if (node == to)
                return here;
            if (node == boundary || weight > here.weight)
                continue;
            ++num_settled;
            for (const uint32_t edge : d_edges_at[node]) {
                const auto ends = d_model.detectors_of(d_edges.effects[edge]);
                const uint32_t next = ends.size() == 2 ? ends[0] ^ ends[1] ^ node : boundary;
                const double step = weight_of(d_edges.probabilities[edge]);
                if (const auto known = best.find(next);
                    weight + step <= limit &&
                    (known == best.end() || weight + step < known->second.weight)) {
                    best[next] = here.joined_with(step, d_edges.effects[edge].subspan(ends.size()));
                    frontier.emplace(weight + step, next);
                }
            }
        }
        return {HUGE_VAL};
    }

    const error_model& d_model;
    const error_mechanisms d_edges;
    const util::csr_matrix d_edges_at;
};

/// Returns whether some decomposed error has a component that flips observables and no detector.
bool has_undetected_component(const error_model& model) {
    for (size_t error = 0; error < model.written.size(); ++error) {
        const auto targets = model.written.targets[error];
        if (model.written.components[error].empty())
            continue;
        // A component's targets are sorted, so it has no detector if it starts with an observable.
        for (size_t at = 0; at < targets.size(); ++at)
            if ((at == 0 || targets[at - 1] == written_errors::separator) &&
                targets[at] >= model.num_detectors && targets[at] != written_errors::separator)
                return true;
    }
    return false;
}

/// Marks the whole errors that are edges, are written in several components, and are mispredicted.
/// An error that joins a basis with observables to one without is a Y error, and is left alone.
std::vector<bool> wrongly_split_errors(const error_model& model) {
    const detector_sets bases(model, [](size_t) { return true; });
    std::vector<bool> is_split(model.errors.size());
    for (size_t error = 0; error < model.written.size(); ++error)
        if (model.written.components[error].size() > 1)
            is_split[model.written.merged[error]] = true;

    std::optional<pair_matcher> matcher;
    std::vector<bool> is_wrong(model.errors.size());
    for (size_t error = 0; error < model.errors.size(); ++error) {
        const auto effect = model.errors.effects[error];
        const auto events = model.detectors_of(effect);
        if (!is_split[error] || events.empty() || events.size() > 2 ||
            !bases.has_observables(events.front()) || !bases.has_observables(events.back()))
            continue;
        if (!matcher)
            matcher.emplace(model);
        const path answer = matcher->match(events);
        is_wrong[error] = std::isfinite(answer.weight) &&
                          answer.weight > weight_of(model.errors.probabilities[error]) &&
                          !std::ranges::equal(answer.flips, effect.subspan(events.size()));
    }
    return is_wrong;
}

/// Builds the model again. The marked whole errors get one component, and in all others the
/// components without detectors join the first that has one.
error_model rebuilt(const error_model& model, const std::vector<bool>& is_joined) {
    error_model_builder builder(model.num_detectors, model.num_observables);
    const auto is_detected = [&](const target_list& component) {
        return !model.detectors_of(component).empty();
    };
    for (size_t error = 0; error < model.written.size(); ++error) {
        std::vector<target_list> components = written_components(model.written.targets[error]);
        const auto undetected = std::ranges::stable_partition(components, is_detected);
        const uint32_t whole = model.written.merged[error];
        const bool joins_all = whole != written_errors::no_error && is_joined[whole];
        const auto first_joined =
            std::max(components.begin() + 1, joins_all ? components.begin() : undetected.begin());
        for (auto other = first_joined; other != components.end(); ++other)
            components.front().insert(components.front().end(), other->begin(), other->end());
        components.erase(first_joined, components.end());
        builder.add(model.written.probabilities[error], components);
    }
    return std::move(builder).finish();
}

} // namespace

/// Splits the detectors and observables of a written error, at its separators, into those of each
/// component.
std::vector<target_list> written_components(std::span<const uint32_t> targets) {
    std::vector<target_list> components(1);
    for (const uint32_t target : targets) {
        if (target == written_errors::separator)
            components.emplace_back();
        else
            components.back().push_back(target);
    }
    return components;
}

error_model with_repaired_decompositions(error_model model) {
    if (!model.why_not_matchable.empty())
        return model;
    if (has_undetected_component(model))
        model = rebuilt(model, std::vector<bool>(model.errors.size()));
    // Joining an error makes its former components less likely, which may expose another error.
    constexpr int max_passes = 4;
    for (int pass = 0; pass < max_passes && model.is_decomposed(); ++pass) {
        const std::vector<bool> is_wrong = wrongly_split_errors(model);
        if (std::ranges::count(is_wrong, true) == 0)
            break;
        model = rebuilt(model, is_wrong);
    }
    return model;
}

} // namespace gr::qec
