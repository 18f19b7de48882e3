// Builds the tables for belief matching's belief propagation. It sorts a model's checks into layers
// that are updated in turn, and tabulates the sum-product rule's function phi.

#include "decode/matching/belief/propagation_tables.h"

#include "model/dem/matching_graph.h"

#include <bit>
#include <cmath>

namespace gr::qec::decode::matching::belief {
namespace {

/// The sum-product rule's function, -ln(tanh(llr / 2)), which is its own inverse.
double phi(double llr) { return std::log1p(2 / std::expm1(llr)); }

/// Returns phi for an LLR in steps. It is infinite at 0, so that counts as a quarter of a step.
double phi_of_steps(int32_t steps) {
    return phi(std::max<double>(std::abs(steps), 0.25) / llr_steps);
}

/// Returns the LLR in steps whose phi is the middle of a bin, times `unit`.
int16_t llr_of_bin(int32_t bin, double unit, int32_t low, int32_t high) {
    const uint32_t middle = (2 * static_cast<uint32_t>(bin) + 1) << (phi_tables::dropped_bits - 1);
    return static_cast<int16_t>(std::clamp<double>(
        std::round(phi(std::bit_cast<float>(middle) * unit) * llr_steps), low, high));
}

/// Returns tables with which no sum of a check overflows, and no posterior of an error does.
phi_tables tables_for(size_t max_check_degree, size_t max_error_degree) {
    const double unit = (phi_of_steps(0) + 1) * static_cast<double>(max_check_degree + 1) / 0x1p32;
    const auto max_message = static_cast<int32_t>(std::min<size_t>(
        phi_tables::max_check_llr, (INT16_MAX - max_prior) / (max_error_degree + 1)));
    phi_tables tables{};
    for (int32_t llr = -phi_tables::max_check_llr; llr <= phi_tables::max_check_llr; ++llr)
        tables.check_terms[llr + phi_tables::max_check_llr] =
            2 * static_cast<uint32_t>(std::round(phi_of_steps(llr) / unit / 2)) + (llr < 0 ? 1 : 0);
    for (int32_t llr = 0; llr <= phi_tables::max_edge_llr; ++llr)
        tables.edge_terms[llr] = static_cast<float>(phi_of_steps(llr));
    for (int32_t bin = 0; bin < std::ssize(tables.check_llrs); ++bin)
        tables.check_llrs[bin] = llr_of_bin(phi_tables::bin_of_one + bin, unit, 0, max_message);
    for (int32_t bin = 0; bin < phi_tables::num_edge_bins; ++bin)
        tables.edge_llrs[bin] =
            llr_of_bin(phi_tables::first_edge_bin + bin, 1, 1, phi_tables::max_edge_llr);
    return tables;
}

/// Returns the checks of each layer. Each check joins the first layer in which none shares an error
/// with it.
std::vector<std::vector<uint32_t>> layers_of(const util::csr_matrix& errors_of_checks,
                                             const util::csr_matrix& checks_of_errors) {
    std::vector<std::vector<uint32_t>> layers;
    std::vector<uint32_t> layer_of(errors_of_checks.size());
    // For each layer, this is the last check that could not join it.
    std::vector<uint32_t> refused;
    for (uint32_t check = 0; check < errors_of_checks.size(); ++check) {
        for (const uint32_t error : errors_of_checks[check])
            for (const uint32_t other : checks_of_errors[error])
                if (other < check)
                    refused[layer_of[other]] = check;
        layer_of[check] =
            std::ranges::find_if(refused, [&](uint32_t last) { return last != check; }) -
            refused.begin();
        if (layer_of[check] == layers.size()) {
            layers.emplace_back();
            refused.push_back(check);
        }
        layers[layer_of[check]].push_back(check);
    }
    return layers;
}

} // namespace

propagation_view upload_propagation(const error_model& model, const syndrome_map& map,
                                    uint32_t num_iterations, gpu::arena& into) {
    util::csr_matrix checks_of_errors;
    std::vector<int16_t> priors;
    for (size_t error = 0; error < model.errors.size(); ++error) {
        checks_of_errors.push_back(model.detectors_of(model.errors.effects[error]));
        priors.push_back(integer_prior(weight_of(model.errors.probabilities[error])));
    }
    const util::csr_matrix errors_of_checks =
        util::transposed(checks_of_errors, model.num_detectors);

    std::vector<uint32_t> first_checks{0};
    std::vector<check_slots> checks;
    std::vector<uint32_t> slot_errors;
    for (std::vector<uint32_t>& layer : layers_of(errors_of_checks, checks_of_errors)) {
        // The checks that share a warp should take equally long.
        std::ranges::stable_sort(layer, std::greater(),
                                 [&](uint32_t check) { return errors_of_checks[check].size(); });
        for (const uint32_t check : layer) {
            const auto begin = static_cast<uint32_t>(slot_errors.size());
            const auto errors = errors_of_checks[check];
            slot_errors.insert(slot_errors.end(), errors.begin(), errors.end());
            checks.push_back({begin, static_cast<uint32_t>(slot_errors.size()), check});
        }
        first_checks.push_back(checks.size());
    }

    // With about this many edges for each lane, the shuffles cost little and few lanes idle.
    constexpr size_t slots_per_lane = 4;
    const size_t mean_degree = slot_errors.size() / std::max<size_t>(checks.size(), 1);
    const matching_graph graph(model, merge_rule::likeliest);
    return {.syndrome_map = map,
            .num_errors = static_cast<uint32_t>(priors.size()),
            .num_slots = static_cast<uint32_t>(slot_errors.size()),
            .num_layers = static_cast<uint32_t>(first_checks.size() - 1),
            .num_edges = static_cast<uint32_t>(graph.edges.size()),
            .num_iterations = num_iterations,
            .lanes_per_check = std::bit_floor(
                static_cast<uint32_t>(std::clamp<size_t>(mean_degree / slots_per_lane, 1, 32))),
            .tables = into.upload(std::vector{tables_for(util::longest_row(errors_of_checks),
                                                         util::longest_row(checks_of_errors))}),
            .priors = into.upload(priors),
            .first_checks = into.upload(first_checks),
            .checks = into.upload(checks),
            .slot_errors = into.upload(slot_errors),
            .edge_errors = into.upload(
                util::transposed(graph.edges_of_merged_errors(model), graph.edges.size())),
            .has_varying_priors = !model.varying.empty()};
}

} // namespace gr::qec::decode::matching::belief
