#pragma once

// Matching under the priors that each shot brings, as code for both back ends. The local search is
// the matcher that needs no table of distances: it grows a region around each detection event,
// through the graph. A discount is what correlated matching takes off an edge's weight for its
// second matching.
//
// The warp first writes the shot's weights into its workspace, and then runs the local search on
// them. The discounts of correlated matching and the weights of whole errors are far more numerous
// than the edges, and a shot needs few of them, so those are worked out when they are needed.

#include "decode/matching/gap_finder.h"
#include "model/dem/matching_graph.h"

namespace gr::qec::decode::matching {

/// The rules of correlated matching, for all pairs of edges that share an error.
struct varying_rules_view {
    /// For each matched edge, the edges that it may discount.
    util::csr_view partners;
    /// For each entry of `partners`, the errors that have both edges.
    merged_priors joint;
    /// The factor on the conditional probabilities.
    double caution;
};

/// What a warp needs to know of a model whose priors vary, beside the tables that every matcher
/// has.
struct varying_view {
    /// The length of a shot's row of priors.
    uint32_t num_priors;
    /// The weight of an edge of probability 0. Every other edge is lighter.
    int32_t impossible_weight;
    /// The edges whose weights vary.
    uint32_t num_edges;
    const uint32_t* edges;

    merge_rule rule;
    /// The parallel components of each edge, in the order in which they are merged.
    util::csr_view components_of_edges;
    merged_priors components;
    /// For each component, the observables that it flips.
    util::csr_view flips;

    /// These two are set only for correlated matching.
    varying_rules_view rules;
    merged_priors errors;
};

/// The matching graph under one shot's priors. Each lane may call it by itself, except for fill().
class shot_graph {
public:
    /// An edge's probability, and the component whose observables it flips.
    struct merged_edge {
        double probability;
        uint32_t component;
    };

    QEC_HOST_DEVICE shot_graph(const shot_matcher& matcher, const varying_view& varying,
                               const float* priors, int32_t* weights)
        : d_matcher(matcher), d_varying(varying), d_priors(priors), d_weights(weights) {}

    /// Writes the weight of each edge. All lanes must call it together.
    template <class Lanes>
    QEC_HOST_DEVICE void fill() const {
        const graph_view& graph = d_matcher.graph;
        Lanes::sync();
        if (d_varying.num_edges < graph.num_edges)
            for (uint32_t edge = Lanes::rank(); edge < graph.num_edges; edge += Lanes::size)
                d_weights[edge] = graph.weights[edge];
        Lanes::sync();
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < d_varying.num_edges; at += Lanes::size)
            d_weights[d_varying.edges[at]] =
                integer_weight(merged(d_varying.edges[at]).probability);
        Lanes::sync();
    }

    QEC_HOST_DEVICE const int32_t* weights() const { return d_weights; }

    /// Flips the observables of an edge in a prediction.
    QEC_HOST_DEVICE void flip_observables(uint32_t edge, uint8_t* prediction) const {
        const util::csr_view parallel = d_varying.components_of_edges;
        const uint32_t component = parallel.end(edge) - parallel.begin(edge) == 1
                                       ? parallel.entries[parallel.begin(edge)]
                                       : merged(edge).component;
        const util::csr_view flips = d_varying.flips;
        QEC_KEEP_LOOP
        for (uint32_t at = flips.begin(component); at < flips.end(component); ++at)
            util::atomic_flip_bit(prediction, flips.entries[at]);
    }

    /// Discounts each edge that shares an error with a matched edge, by its probability given that
    /// one.
    QEC_HOST_DEVICE void discount(const discounted_weights& weights,
                                  const discount_rules_view& /*of_model*/, uint32_t matched) const {
        const varying_rules_view& rules = d_varying.rules;
        const double probability = merged(matched).probability;
        QEC_KEEP_LOOP
        for (uint32_t at = rules.partners.begin(matched);
             probability > 0 && at < rules.partners.end(matched); ++at) {
            const uint32_t partner = rules.partners.entries[at];
            const double implied =
                rules.caution * rules.joint.probability_of(at, d_priors) / probability;
            if (const int32_t amount =
                    d_weights[partner] - integer_weight(implied < 0.5 ? implied : 0.5);
                amount > 0)
                weights.give(partner, amount);
        }
    }

    /// The weights of the whole errors in this shot, for assembling matched edges into errors.
    QEC_HOST_DEVICE auto error_weights() const { return shot_error_weights<error_llrs>{{this}}; }

private:
    /// Acts as an array of the errors' log-likelihood ratios, which it computes from this shot's
    /// priors.
    struct error_llrs {
        const shot_graph* graph;

        QEC_HOST_DEVICE double operator[](uint32_t error) const {
            return llr_of(graph->d_varying.errors.probability_of(error, graph->d_priors));
        }
    };

    /// Merges the parallel components that are possible in this shot, as matching_graph does.
    QEC_HOST_DEVICE merged_edge merged(uint32_t edge) const {
        const util::csr_view parallel = d_varying.components_of_edges;
        const merge_rule rule = d_varying.rule;
        merged_edge result{0, parallel.entries[parallel.begin(edge)]};
        QEC_KEEP_LOOP
        for (uint32_t at = parallel.begin(edge); at < parallel.end(edge); ++at) {
            const double earlier = result.probability;
            const double p = d_varying.components.probability_of(parallel.entries[at], d_priors);
            const bool replaces =
                rule == merge_rule::likeliest || rule == merge_rule::smallest_weight
                    ? p > earlier
                    : p > 0 && (earlier == 0 || rule == merge_rule::replace);
            if (replaces)
                result = {p, parallel.entries[at]};
            else if (rule == merge_rule::independent)
                result.probability = earlier * (1 - p) + p * (1 - earlier);
        }
        return result;
    }

    QEC_HOST_DEVICE int32_t integer_weight(double probability) const {
        const double half = llr_of(probability) * d_matcher.scale / 2;
        return 2 * half < d_varying.impossible_weight ? 2 * static_cast<int32_t>(lround(half))
                                                      : d_varying.impossible_weight;
    }

    const shot_matcher& d_matcher;
    const varying_view& d_varying;
    const float* d_priors;
    int32_t* d_weights;
};

/// Matches a shot under its own priors with the local search, and writes its outputs. Returns false
/// if the shot outgrows the workspace. `posteriors` is null, or has the weights on which belief
/// matching matches this shot. A shot whose lightest matching has an edge of probability 0 is
/// unexplained.
template <class Lanes, bool IsCorrelated>
QEC_HOST_DEVICE bool decode_with_priors(const shot_matcher& matcher, const varying_view& varying,
                                        const batch& shots, size_t shot, const workspace& memory,
                                        const int32_t* posteriors) {
    const shot_graph graph(matcher, varying, shots.priors + shot * varying.num_priors,
                           memory.shot_weights());
    graph.fill<Lanes>();
    uint8_t* prediction = memory.prediction();
    // An edge of belief matching may be chosen and then undone, so these are counted.
    int32_t num_impossible = 0;
    const auto take = [&](uint32_t edge, bool is_undone) {
        graph.flip_observables(edge, prediction);
        if (graph.weights()[edge] == varying.impossible_weight)
            num_impossible += is_undone ? -1 : 1;
    };
    const auto match = [&](const uint8_t* detectors, int64_t& weight) {
        if constexpr (IsCorrelated) {
            const uint32_t result = matcher.match_correlated<Lanes>(
                detectors, memory, graph.weights(), nullptr, shots.stop, weight, graph);
            if (result != absent)
                memory.edges(result).for_each<Lanes>([&](uint32_t edge) { take(edge, false); });
            // Where the second matching is overruled, the answer's class is not the lightest.
            if (result == 0 && shots.gap != nullptr && Lanes::rank() == 0)
                shots.gap[shot] = 0;
            return result != absent;
        } else {
            int64_t own_weight = 0;
            return matcher.match_once<Lanes>(
                detectors, memory, posteriors != nullptr ? posteriors : graph.weights(), shots.stop,
                own_weight, [&](uint32_t edge, bool is_undone) {
                    take(edge, is_undone);
                    weight += is_undone ? -graph.weights()[edge] : graph.weights()[edge];
                });
        }
    };
    if (!match_and_write<Lanes>(matcher, shots, shot, prediction, match))
        return false;
    if (Lanes::reduce_add(static_cast<uint32_t>(num_impossible)) != 0 && Lanes::rank() == 0) {
        write_result(shots, shot, shot_status::unexplained, 0);
        if (shots.gap != nullptr)
            shots.gap[shot] = 0;
    }
    return true;
}

/// Lowers the gap of a shot that decode_with_priors() has decoded, to the gap across the finder's
/// cut of the boundary, under the shot's own priors. Returns false if the shot outgrows the
/// workspace.
template <class Lanes, bool IsCorrelated>
QEC_HOST_DEVICE bool lower_gap_with_priors(const shot_matcher& matcher, const varying_view& varying,
                                           const gap_finder& finder, const batch& shots,
                                           size_t shot, const workspace& memory,
                                           const int32_t* posteriors) {
    const shot_graph graph(matcher, varying, shots.priors + shot * varying.num_priors,
                           memory.shot_weights());
    if (posteriors == nullptr)
        graph.fill<Lanes>();
    return finder.lower_with_search<Lanes, IsCorrelated>(
        matcher, shots, shot, memory, {posteriors != nullptr ? posteriors : graph.weights()},
        graph);
}

} // namespace gr::qec::decode::matching
