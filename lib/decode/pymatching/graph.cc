// Builds the weighted matching graph that the decoders `pymatching` and `matching` share, rounds
// its weights to integers, and hands it to PyMatching.

#include "decode/pymatching/graph.h"

#include "decode/api/model_parameters.h"
#include "decode/pymatching/region_radius.h"
#include "decode/pymatching/sparse_blossom.h"
#include "model/dem/model_data.h"
#include "util/resource_limits.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pymatching/sparse_blossom/driver/user_graph.h>

namespace gr::qec::decode {
namespace {

/// PyMatching's number for the boundary node.
constexpr size_t boundary = SIZE_MAX;

/// The two nodes of an edge, of which the second may be `boundary`.
using edge = std::pair<size_t, size_t>;

/// Returns the edge that flips those one or two detectors.
edge ends_of(std::span<const uint32_t> detectors) {
    return {detectors[0], detectors.size() == 2 ? detectors[1] : boundary};
}

/// Returns the edge of that entry of the model's components.
edge edge_of(const error_model& model, size_t component) {
    return ends_of(model.detectors_of(model.components.effects[component]));
}

/// Gives the graph what correlated matching needs: the probability of each edge, and for each pair
/// of edges the probability that decomposed errors flip both.
void add_correlations(const error_model& model, pm::UserGraph& graph) {
    constexpr double bytes_per_pair = 100;
    // An edge is in few distinct pairs, however many errors are decomposed into them.
    constexpr size_t max_pairs_per_edge = 8;
    size_t num_pairs = 0;
    model.for_each_decomposed([&](std::span<const uint32_t> components, double) {
        num_pairs += components.size() * (components.size() - 1);
    });
    num_pairs = std::min(num_pairs, max_pairs_per_edge * model.components.size());
    util::check_memory(bytes_per_pair *
                           static_cast<double>(2 * model.components.size() + num_pairs),
                       "correlated matching");
    std::map<edge, std::map<edge, double>> joint;
    const auto add = [&](size_t first, size_t second, double probability) {
        double& total = joint[edge_of(model, first)][edge_of(model, second)];
        total = xor_probability(total, probability);
    };
    for (size_t component = 0; component < model.components.size(); ++component)
        add(component, component, model.components.probabilities[component]);
    model.for_each_decomposed([&](std::span<const uint32_t> components, double probability) {
        for (const uint32_t first : components)
            for (const uint32_t second : components)
                if (edge_of(model, first) != edge_of(model, second))
                    // PyMatching's weight for a smaller probability would overflow.
                    add(first, second, std::max(probability, 1e-300));
    });
    graph.populate_implied_edge_weights(joint);
}

/// Throws std::invalid_argument unless there is memory for a plan's own tables and one copy of the
/// graph for a thread.
void check_memory_to_match(const error_model& model) {
    constexpr size_t plan_bytes_per_node = 200;
    constexpr size_t plan_bytes_per_edge = 200;
    util::check_memory(
        static_cast<double>(
            (plan_bytes_per_node + sparse_blossom::bytes_per_node) * model.num_detectors +
            (plan_bytes_per_edge + sparse_blossom::bytes_per_edge) * model.components.size()),
        fmt::format("matching on {} detectors and {} edges", model.num_detectors,
                    model.components.size()));
}

} // namespace

parameter_spec merge_strategy_parameter() {
    return {.name = merge_strategy_key,
            .type = parameter_type::word,
            .help = "How parallel edges are merged, as in PyMatching",
            .choices = {"disallow", "independent", "smallest_weight", "keep_original", "replace"}};
}

std::string why_not_matchable(const model& model) {
    const model_data& data = model_data::of(model);
    const std::string& why = data.get_error_model().why_not_matchable;
    if (why.empty())
        return why;
    return why + (data.circuit ? ". Use relay_bp or ensemble."
                               : ". Use relay_bp or ensemble, give the circuit so that its errors "
                                 "can be decomposed, or make the model with "
                                 "decompose_errors=True.");
}

/// Returns the errors to match, with the probabilities of `error_rate_vec` if that is given.
const error_model& model_to_match(const model& model, const parameter_set& parameters,
                                  std::optional<error_model>& reweighted) {
    reweighted = with_error_rates(model, parameters);
    return reweighted ? *reweighted : model_data::of(model).get_error_model();
}

/// Returns the rule for merging parallel edges that the parameters ask for.
merge_rule merge_rule_of(const parameter_set& parameters) {
    const auto strategy = parameters.find<std::string>(merge_strategy_key);
    return !strategy                       ? merge_rule::likeliest
           : strategy == "independent"     ? merge_rule::independent
           : strategy == "smallest_weight" ? merge_rule::smallest_weight
           : strategy == "keep_original"   ? merge_rule::keep_original
                                           : merge_rule::replace;
}

error_mechanisms matching_edges(const error_model& model, const parameter_set& parameters) {
    check_memory_to_match(model);
    const auto strategy = parameters.find<std::string>(merge_strategy_key);
    matching_graph graph(model, merge_rule_of(parameters));
    // Edges are numbered as they first appear, so the first component whose edge has another number
    // than its own is a parallel one.
    for (size_t component = 0; strategy == "disallow" && component < model.components.size();
         ++component)
        if (graph.edge_of_component[component] != component)
            parameters.refuse(
                merge_strategy_key,
                fmt::format(
                    "is disallow, but two errors flip just D{}: use "
                    "independent, smallest_weight, keep_original or replace",
                    fmt::join(model.detectors_of(model.components.effects[component]), " D")));
    return std::move(graph.edges);
}

/// Returns the syndrome map of a decoder that chooses among those edges and reads all detectors.
syndrome_map_tables syndrome_map_of_edges(const error_model& model, const error_mechanisms& edges) {
    util::csr_matrix ends;
    for (size_t index = 0; index < edges.size(); ++index)
        ends.push_back(model.detectors_of(edges.effects[index]));
    return {model, ends, {}, model.num_detectors};
}

/// Returns the largest factor by which the edges' weights may be multiplied and rounded, if no
/// region's radius may reach `radius_limit`.
double max_weight_scale(const error_model& model, const error_mechanisms& edges,
                        double radius_limit) {
    // Rounding to an even integer, even twice, adds at most 2 to each edge of a path.
    const double rounding =
        2.0 * static_cast<double>(std::min<size_t>(model.num_detectors, edges.size()));
    const double radius = max_region_radius(model, edges);
    return radius > 0 ? (radius_limit - 1 - rounding) / radius : HUGE_VAL;
}

/// Rounds the edges' weights to even integers, with a scale of at most `max_scale`.
integer_weights::integer_weights(const error_mechanisms& edges, double max_scale) {
    double max_weight = 0;
    bool are_integers = true;
    for (const double p : edges.probabilities) {
        max_weight = std::max(max_weight, weight_of(p));
        are_integers &= std::round(weight_of(p)) == weight_of(p);
    }
    const double steps_per_unit =
        std::min(max_scale / 2, are_integers ? 1 : (pm::NUM_DISTINCT_WEIGHTS - 1) / max_weight);
    for (const double p : edges.probabilities)
        of_edge.push_back(2 * static_cast<uint32_t>(std::round(weight_of(p) * steps_per_unit)));
    scale = 2 * steps_per_unit;
}

std::unique_ptr<pm::UserGraph>
make_pymatching_graph(const error_model& model, const error_mechanisms& edges, bool correlated) {
    auto graph = std::make_unique<pm::UserGraph>(model.num_detectors, model.num_observables);
    for (size_t index = 0; index < edges.size(); ++index) {
        const auto [first, second] = ends_of(model.detectors_of(edges.effects[index]));
        const std::vector<uint32_t> flipped = model.observables_of(edges.effects[index]);
        const std::vector<size_t> observables(flipped.begin(), flipped.end());
        const double p = edges.probabilities[index];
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
