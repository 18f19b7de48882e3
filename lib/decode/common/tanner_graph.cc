// Makes the Tanner graph of a model: a column for each error that some detector sees.

#include "decode/common/tanner_graph.h"

#include "decode/api/model_parameters.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

namespace gr::qec::decode {
namespace {

/// Returns the model's Tanner graph. The model's detector k is bit `shot_bits[k]` of a shot that
/// has `shot_width` bits. If `shot_bits` is empty, it is bit k.
tanner_graph graph_of(const error_model& model, std::vector<uint32_t> shot_bits,
                      size_t shot_width) {
    // The estimate includes the tables that a plan makes from the graph.
    constexpr size_t bytes_per_check = 64;
    constexpr size_t bytes_per_column = 80;
    constexpr size_t bytes_per_edge = 25;
    util::check_memory(static_cast<double>(bytes_per_check * model.num_detectors +
                                           bytes_per_column * model.errors.size() +
                                           bytes_per_edge * model.errors.effects.entries.size()),
                       fmt::format("belief propagation on {} detectors and {} errors",
                                   model.num_detectors, model.errors.size()));
    util::csr_matrix checks;
    std::vector<uint32_t> errors;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        if (const auto seen_by = model.detectors_of(model.errors.effects[error]);
            !seen_by.empty()) {
            checks.push_back(seen_by);
            errors.push_back(error);
        }
    }
    syndrome_map_tables syndrome(model, checks, std::move(shot_bits), shot_width);
    tanner_graph graph{std::move(checks), std::move(syndrome),
                       static_cast<uint32_t>(model.errors.size()), std::move(errors)};
    for (const uint32_t error : graph.errors) {
        graph.prior_llrs.push_back(weight_of(model.errors.probabilities[error]));
        graph.observables.push_back(model.observables_of(model.errors.effects[error]));
    }
    graph.has_varying_priors = !model.varying.empty();
    return graph;
}

} // namespace

tanner_view tanner_graph::upload(gpu::arena& into) const {
    std::vector<int64_t> weights;
    weights.reserve(prior_llrs.size());
    for (uint32_t column = 0; column < prior_llrs.size(); ++column)
        weights.push_back(weight_of(column));
    return {syndrome_map.upload(into), num_errors, into.upload(errors), into.upload(weights),
            into.upload(observables)};
}

tanner_graph tanner_graph_of(const model& source, const parameter_set& parameters) {
    const std::optional<error_model> reweighted = with_rate_or_rates(source, parameters);
    if (!parameters.has(basis_key))
        return graph_of(reweighted ? *reweighted : model_data::of(source).get_error_model(), {},
                        source.num_detectors());
    basis_model kept = model_to_decode(source, parameters, reweighted);
    return graph_of(kept.model, std::move(kept.kept_detectors), source.num_detectors());
}

/// The graph of a model with one error and one detector, for checking parameters without a model.
tanner_graph smallest_tanner_graph() {
    return graph_of(model_of_columns(1, 0, {{0, 1}, {0}}, {0.1}), {}, 1);
}

} // namespace gr::qec::decode
