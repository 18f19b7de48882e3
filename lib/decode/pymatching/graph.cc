#include "decode/pymatching/graph.h"

#include "decode/api/model_parameters.h"
#include "model/dem/model_data.h"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <pymatching/sparse_blossom/driver/user_graph.h>

#include <unordered_map>

namespace gr::qec::decode {
namespace {

constexpr size_t boundary = SIZE_MAX;

using edge = std::pair<size_t, size_t>;

edge ends_of(std::span<const uint32_t> detectors) {
    return {detectors[0], detectors.size() == 2 ? detectors[1] : boundary};
}

edge edge_of(const error_model& model, size_t part) {
    return ends_of(model.detectors_of(model.parts.effects[part]));
}

bool is_likelier(const mechanisms& parts, size_t challenger, size_t holder) {
    if (parts.probabilities[challenger] != parts.probabilities[holder])
        return parts.probabilities[challenger] > parts.probabilities[holder];
    return std::ranges::lexicographical_compare(parts.effects[challenger], parts.effects[holder]);
}

double merged(const std::string& strategy, double earlier, double later) {
    return strategy == "independent"       ? xor_probability(earlier, later)
           : strategy == "smallest_weight" ? std::max(earlier, later)
           : strategy == "keep_original"   ? earlier
                                           : later;
}

void add_correlations(const error_model& model, pm::UserGraph& graph) {
    std::map<edge, std::map<edge, double>> joint;
    const auto add = [&](size_t first, size_t second, double probability) {
        double& so_far = joint[edge_of(model, first)][edge_of(model, second)];
        so_far = xor_probability(so_far, probability);
    };
    for (size_t part = 0; part < model.parts.size(); ++part)
        add(part, part, model.parts.probabilities[part]);
    for (size_t error = 0; error < model.decomposed_errors.size(); ++error)
        for (const uint32_t first : model.decomposed_errors[error])
            for (const uint32_t second : model.decomposed_errors[error])
                if (edge_of(model, first) != edge_of(model, second))
                    // PyMatching's weight for a smaller probability would overflow.
                    add(first, second, std::max(model.decomposed_probabilities[error], 1e-300));
    graph.populate_implied_edge_weights(joint);
}

} // namespace

parameter_spec merge_strategy_parameter() {
    return {.name = "merge_strategy",
            .type = parameter_type::word,
            .help = "The weight of parallel edges, which take the last one's observables",
            .choices = {"disallow", "independent", "smallest_weight", "keep_original", "replace"}};
}

std::string why_not_matchable(const model& model) {
    const model_data& data = model_data::of(model);
    const std::string& why = data.tables().why_not_matchable;
    if (why.empty())
        return why;
    return why + (data.circuit ? ". Use relay_bp."
                               : ". Use relay_bp, give the circuit so that its errors can be "
                                 "decomposed, or make the model with decompose_errors=True.");
}

const error_model& tables_to_match(const model& model, const parameter_set& parameters,
                                   std::optional<error_model>& reweighted) {
    const error_model& given = model_data::of(model).tables();
    reweighted = with_error_rates(model, parameters);
    if (reweighted && !given.decomposed_errors.entries.empty())
        parameters.refuse("error_rate_vec", "needs a model whose errors are not decomposed");
    return reweighted ? *reweighted : given;
}

mechanisms matching_edges(const error_model& model, const parameter_set& parameters) {
    const auto strategy = parameters.find<std::string>("merge_strategy");
    const mechanisms& parts = model.parts;
    mechanisms edges;
    std::vector<size_t> winners;
    std::unordered_map<edge, size_t, boost::hash<edge>> places;
    for (size_t part = 0; part < parts.size(); ++part) {
        const double p = parts.probabilities[part];
        const auto [place, is_new] = places.try_emplace(edge_of(model, part), winners.size());
        if (is_new) {
            winners.push_back(part);
            edges.probabilities.push_back(p);
        } else if (strategy == "disallow") {
            parameters.refuse(
                "merge_strategy",
                fmt::format("is disallow, but two errors flip just D{}: use "
                            "independent, smallest_weight, keep_original or replace",
                            fmt::join(model.detectors_of(parts.effects[part]), " D")));
        } else if (strategy || is_likelier(parts, part, winners[place->second])) {
            winners[place->second] = part;
            double& kept = edges.probabilities[place->second];
            kept = strategy ? merged(*strategy, kept, p) : p;
        }
    }
    for (const size_t part : winners)
        edges.effects.push_back(parts.effects[part]);
    return edges;
}

syndrome_map_tables syndrome_map_of_edges(const error_model& model, const mechanisms& edges) {
    util::csr_matrix ends;
    for (size_t index = 0; index < edges.size(); ++index)
        ends.push_back(model.detectors_of(edges.effects[index]));
    return {model, ends, {}, model.num_detectors};
}

integer_weights::integer_weights(const mechanisms& edges) {
    double heaviest = 0;
    bool are_whole = true;
    for (const double p : edges.probabilities) {
        heaviest = std::max(heaviest, weight_of(p));
        are_whole &= std::round(weight_of(p)) == weight_of(p);
    }
    const double steps = are_whole ? 1 : (pm::NUM_DISTINCT_WEIGHTS - 1) / heaviest;
    for (const double p : edges.probabilities)
        of_edge.push_back(2 * static_cast<uint32_t>(std::round(weight_of(p) * steps)));
    scale = 2 * steps;
}

std::unique_ptr<pm::UserGraph> make_matching_graph(const error_model& model,
                                                   const mechanisms& edges, bool correlated) {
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
