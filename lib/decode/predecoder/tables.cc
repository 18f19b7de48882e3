// Builds the predecoder's tables from a Tanner graph. The predecoder is a quick first stage that
// solves only easy shots. A check is a detector, and a column is an error.

#include "decode/predecoder/tables.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec::decode::predecoder {
namespace {

/// A column with a higher cost or more checks than these is never tried. The limits keep a move's
/// score within its 16 bits, and such errors are rare enough to be left to the next stage.
constexpr double max_cost = 255;
constexpr size_t max_degree = 255;

double probability_of(double llr) { return 1 / (1 + std::exp(llr)); }

/// Returns the mean weight of the errors that happen.
double mean_weight_of(const tanner_graph& graph) {
    double total_probability = 0;
    double total_weight = 0;
    for (const double llr : graph.prior_llrs) {
        const double probability = probability_of(llr);
        total_probability += probability;
        total_weight += probability > 0 ? probability * llr : 0;
    }
    return total_weight > 0 ? total_weight / total_probability : 1;
}

} // namespace

/// Returns why the predecoder cannot take that graph, or an empty string if it can.
std::string refusal(const tanner_graph& graph) {
    if (graph.has_varying_priors)
        return "priors vary from shot to shot";
    if (graph.syndrome_map.sources.size() > max_checks || graph.checks.size() > max_columns)
        return fmt::format("the model has {} detectors and {} errors, and at most {} and {} fit",
                           graph.syndrome_map.sources.size(), graph.checks.size(), max_checks,
                           max_columns);
    return "";
}

/// Returns whether the predecoder takes the graph, and the noise is so low that it saves time.
bool pays_off(const tanner_graph& graph) {
    // On the gross code, it more than doubles the rate with 0.04 errors on each check in a shot,
    // and lowers the rate by a tenth with 0.11.
    constexpr double max_errors_per_check = 0.06;
    double num_touches = 0;
    for (size_t column = 0; column < graph.checks.size(); ++column)
        num_touches += probability_of(graph.prior_llrs[column]) *
                       static_cast<double>(graph.checks[column].size());
    return refusal(graph).empty() &&
           num_touches <=
               max_errors_per_check * static_cast<double>(graph.syndrome_map.sources.size());
}

view upload(const tanner_graph& graph, gpu::arena& into) {
    const std::vector<uint32_t>& sources = graph.syndrome_map.sources;
    const auto num_checks = static_cast<uint32_t>(sources.size());
    const double units_per_nat = mean_cost / mean_weight_of(graph);

    std::vector<column_record> records(graph.checks.size());
    std::vector<std::vector<uint32_t>> columns_of(num_checks);
    for (uint32_t column = 0; column < graph.checks.size(); ++column) {
        const auto checks = graph.checks[column];
        const double cost = std::max(1.0, std::round(graph.prior_llrs[column] * units_per_nat));
        if (cost > max_cost || checks.size() > max_degree)
            continue;
        column_record& record = records[column];
        record.header = column | static_cast<uint32_t>(cost) << 16 | checks.size() << 24;
        for (uint32_t at = 0; at < column_record::num_stored_checks; ++at)
            record.check_pairs[at / 2] |= (at < checks.size() ? checks[at] : num_checks)
                                          << 16 * (at % 2);
        for (const uint32_t check : checks)
            columns_of[check].push_back(column);
    }

    std::vector<uint32_t> starts{static_cast<uint32_t>(records.size())};
    bool reads_shots_directly = true;
    for (uint32_t check = 0; check < num_checks; ++check) {
        for (const uint32_t column : columns_of[check])
            records.push_back(records[column]);
        starts.push_back(records.size());
        reads_shots_directly &= sources[check] == check;
    }
    return {.graph = graph.upload(into),
            .num_columns = static_cast<uint32_t>(graph.checks.size()),
            .reads_shots_directly = reads_shots_directly,
            .checks = into.upload(graph.checks),
            .records = into.upload(records),
            .record_starts = into.upload(starts)};
}

} // namespace gr::qec::decode::predecoder
