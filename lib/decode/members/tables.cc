// Builds the tables of the ensemble's BP members. It holds their tuning constants, splits a model's
// checks into layers that are updated in turn, and tabulates the sum-product rule's function phi.

#include "decode/members/tables.h"

namespace gr::qec::decode::members {
namespace {

// The next five constants limit a member's work. More members gain more than longer ones do, so
// they are small, and halving or doubling any of them changes little.

/// The number of iterations of belief propagation.
constexpr uint32_t num_iterations = 4;
/// Member 0 runs one iteration, and one more for each this many detection events.
constexpr uint32_t events_per_iteration = 8;
/// For each detection event, this many columns are eliminated after the syndrome is spanned.
constexpr uint32_t eliminated_per_event = 3;
/// For each detection event, this many further columns are tried for a lighter solution.
constexpr uint32_t tried_per_event = 16;
/// The most times that all those columns are tried.
constexpr uint32_t max_passes = 4;
/// The standard deviation of the logarithm of the factor by which a member changes each prior.
constexpr double perturbation = 0.7;

/// Tabulates phi(x) = -ln(tanh(x / 2)) and its inverse. `max_message` is the largest magnitude that
/// a check may send.
phi_tables tabulate_phi(double max_message, gpu::arena& into) {
    const auto phi = [](double x) { return -std::log(std::tanh(x / 2)); };
    std::vector<uint32_t> forward(phi_tables::num_levels);
    // The last level stands for all larger LLRs, and stays 0.
    for (uint32_t level = 0; level + 1 < phi_tables::num_levels; ++level)
        forward[level] = static_cast<uint32_t>(
            phi((level + 0.5) * phi_tables::llr_per_level / llr_scale) / phi_tables::unit);
    phi_tables tables{.forward = into.upload(forward)};
    for (uint32_t level = 0; level < phi_tables::num_sum_levels; ++level) {
        // This is the middle of the sums that have that level.
        const int shift = std::max(static_cast<int>(level / 8) - 1, 0);
        const double sum = std::ldexp(level - 8 * shift + 0.5, shift) * phi_tables::unit;
        tables.inverse[level] =
            static_cast<int16_t>(std::min(std::round(phi(sum) * llr_scale), max_message));
    }
    return tables;
}

/// Returns the checks of each layer. Each check joins the smallest layer in which it shares no
/// column, so that layers have much the same size.
util::csr_matrix layers_of(const util::csr_matrix& checks, const util::csr_matrix& columns) {
    std::vector<std::vector<uint32_t>> layers;
    std::vector<uint32_t> layer_of(columns.size());
    // For each layer, the last check that was found to share a column with it.
    std::vector<uint32_t> last_conflict;
    for (uint32_t check = 0; check < columns.size(); ++check) {
        for (const uint32_t column : columns[check])
            for (const uint32_t neighbour : checks[column])
                if (neighbour < check)
                    last_conflict[layer_of[neighbour]] = check;
        size_t best = layers.size();
        for (size_t layer = 0; layer < layers.size(); ++layer)
            if (last_conflict[layer] != check &&
                (best == layers.size() || layers[layer].size() < layers[best].size()))
                best = layer;
        if (best == layers.size()) {
            layers.emplace_back();
            last_conflict.push_back(check);
        }
        layers[best].push_back(check);
        layer_of[check] = best;
    }
    util::csr_matrix result;
    for (const std::vector<uint32_t>& layer : layers)
        result.push_back(layer);
    return result;
}

/// Uploads what a member's belief propagation reads: the checks in layers, the integer priors and
/// the tables of phi.
propagation_view upload_propagation(const tanner_graph& graph, uint32_t num_lanes,
                                    gpu::arena& into) {
    const util::csr_matrix columns =
        util::transposed(graph.checks, graph.syndrome_map.sources.size());
    const util::csr_matrix layers = layers_of(graph.checks, columns);
    util::csr_matrix columns_by_position;
    std::vector<uint32_t> sign_starts{0};
    for (const uint32_t check : layers.entries) {
        columns_by_position.push_back(columns[check]);
        const auto num_steps = util::ceil_div<uint32_t>(columns[check].size(), num_lanes);
        sign_starts.push_back(sign_starts.back() +
                              num_lanes * util::ceil_div(num_steps, steps_per_byte));
    }

    std::vector<int16_t> priors;
    for (const double llr : graph.prior_llrs)
        priors.push_back(integer_prior(llr));
    priors.resize(util::round_up<size_t>(priors.size(), 4));
    // A member's noise is less than four of its standard deviations.
    const double headroom = INT16_MAX - (max_prior + 4 * perturbation) * llr_scale;
    const auto max_degree =
        static_cast<double>(std::max<size_t>(util::longest_row(graph.checks), 1));
    return {.num_checks = static_cast<uint32_t>(columns.size()),
            .num_columns = static_cast<uint32_t>(graph.checks.size()),
            .num_edges = static_cast<uint32_t>(graph.num_edges()),
            .num_sign_bytes = sign_starts.back(),
            .num_layers = static_cast<uint32_t>(layers.size()),
            .layers = into.upload(layers),
            .columns = into.upload(columns_by_position),
            .sign_starts = into.upload(sign_starts),
            .priors = into.upload(priors),
            .noise = static_cast<int32_t>(std::lround(perturbation * llr_scale)),
            .phi = tabulate_phi(headroom / max_degree, into)};
}

} // namespace

member_view upload_member_tables(const tanner_graph& graph, uint32_t num_lanes, gpu::arena& into) {
    std::vector<int32_t> weights;
    for (const double llr : graph.prior_llrs)
        weights.push_back(integer_weight(llr));
    const auto num_checks = static_cast<uint32_t>(graph.syndrome_map.sources.size());
    const uint32_t num_segments = util::ceil_div(num_checks, segment::num_rows);
    return {.syndrome_map = graph.syndrome_map.upload(into),
            .errors = into.upload(graph.errors),
            .graph = upload_propagation(graph, num_lanes, into),
            .matrix = {.num_checks = num_checks,
                       .num_segments = num_segments,
                       .stride = num_segments | 1,
                       .checks = into.upload(graph.checks),
                       .weights = into.upload(weights),
                       .num_fast_slots = basis_arrays::first_pivot_slot},
            .num_iterations = num_iterations,
            .events_per_iteration = events_per_iteration,
            .eliminated_per_event = eliminated_per_event,
            .tried_per_event = tried_per_event,
            .max_passes = max_passes,
            .has_varying_priors = graph.has_varying_priors};
}

} // namespace gr::qec::decode::members
