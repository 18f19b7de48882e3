// Builds the tables for matching under the priors that each shot brings. It chooses the integer
// scale of the weights, and lists the components behind each edge.

#include "decode/matching/varying_tables.h"

#include "decode/matching/discount_rules.h"
#include "decode/pymatching/region_radius.h"

#include <numbers>

namespace gr::qec::decode::matching {

/// Works out the range of the edges' weights over all shots, and a scale that keeps every sum in 32
/// bits.
varying_range::varying_range(const error_model& model, const error_mechanisms& edges) {
    // With a weight of 1 on every edge, a radius counts edges.
    error_mechanisms uniform = edges;
    std::ranges::fill(uniform.probabilities, 1 / (1 + std::numbers::e));
    const double max_edges_in_radius = max_region_radius(model, uniform) + 1;

    double max_weight = 1;
    bool may_be_impossible = false;
    for (const double probability : merged_priors_tables::of_components(model).fixed) {
        may_be_impossible |= probability == 0;
        max_weight = std::max(max_weight, probability > 0 ? weight_of(probability) : 0);
    }
    impossible_weight = max_weight + 1;
    if (may_be_impossible) {
        // It should outweigh any detour, but every doubling costs a bit of the other weights. This
        // radius leaves them 18 bits after the point, and no float's weight is above 104.
        constexpr double preferred_radius = 4096;
        constexpr double min_impossible_weight = 400;
        impossible_weight = std::max(
            {2 * max_weight, min_impossible_weight, preferred_radius / max_edges_in_radius});
    }
    scale = max_radius / (max_edges_in_radius * impossible_weight);
}

varying_view upload_varying(const error_model& model, merge_rule rule, bool is_correlated,
                            const varying_range& range, gpu::arena& into) {
    const matching_graph graph(model, rule);
    const util::csr_matrix& effects = model.components.effects;
    const merged_priors_tables components = merged_priors_tables::of_components(model);
    std::vector<std::vector<uint32_t>> parallel(graph.edges.size());
    util::csr_matrix flips;
    for (uint32_t component = 0; component < effects.size(); ++component) {
        parallel[graph.edge_of_component[component]].push_back(component);
        flips.push_back(model.observables_of(effects[component]));
    }

    util::csr_matrix components_of_edges;
    std::vector<uint32_t> varying_edges;
    for (uint32_t edge = 0; edge < parallel.size(); ++edge) {
        // Of equally likely components the first is kept, so they get the order that breaks ties.
        if (rule == merge_rule::likeliest)
            std::ranges::stable_sort(parallel[edge], [&](uint32_t one, uint32_t other) {
                return std::ranges::lexicographical_compare(effects[one], effects[other]);
            });
        components_of_edges.push_back(parallel[edge]);
        if (std::ranges::any_of(parallel[edge], [&](uint32_t component) {
                return !components.columns[component].empty();
            }))
            varying_edges.push_back(edge);
    }

    varying_view view{.num_priors = static_cast<uint32_t>(model.varying.size()),
                      .impossible_weight =
                          2 * static_cast<int32_t>(range.impossible_weight * range.scale / 2),
                      .num_edges = static_cast<uint32_t>(varying_edges.size()),
                      .edges = into.upload(varying_edges),
                      .rule = rule,
                      .components_of_edges = into.upload(components_of_edges),
                      .components = components.upload(into),
                      .flips = into.upload(flips)};
    if (is_correlated) {
        const edge_pairs pairs = pairs_of_edges(model, graph.edges);
        view.rules = {into.upload(pairs.partners),
                      merged_priors_tables(model, pairs.errors).upload(into), pairs.caution};
        view.errors = merged_priors_tables::of_errors(model).upload(into);
    }
    return view;
}

} // namespace gr::qec::decode::matching
