// Builds the tables for merging one shot's priors. Each group of written errors that decoders see
// as one, called an event, is split into the errors that are fixed and those that vary.

#include "decode/common/merged_priors_tables.h"

#include <optional>

namespace gr::qec::decode {

merged_priors_tables::merged_priors_tables(const error_model& model,
                                           const util::csr_matrix& written) {
    std::vector<std::optional<uint32_t>> column_of(model.written.size());
    for (uint32_t column = 0; column < model.varying.size(); ++column)
        column_of[model.varying[column]] = column;
    for (size_t event = 0; event < written.size(); ++event) {
        double probability = 0;
        std::vector<uint32_t> varying;
        for (const uint32_t error : written[event]) {
            const double p = model.written.probabilities[error];
            if (const std::optional<uint32_t> column = column_of[error])
                varying.push_back(*column);
            else
                probability = std::min(0.5, xor_probability(probability, std::min(p, 1 - p)));
        }
        fixed.push_back(probability);
        columns.push_back(varying);
    }
}

/// Returns the tables whose events are the entries of `model.errors`.
merged_priors_tables merged_priors_tables::of_errors(const error_model& model) {
    util::csr_matrix merged;
    for (const uint32_t& whole : model.written.merged)
        merged.push_back({&whole, whole == written_errors::no_error ? 0U : 1U});
    return {model, util::transposed(merged, model.errors.size())};
}

/// Returns the tables whose events are the entries of `model.components`.
merged_priors_tables merged_priors_tables::of_components(const error_model& model) {
    const util::csr_matrix written =
        util::transposed(model.written.components, model.components.size());
    merged_priors_tables tables(model, written);
    // Splitting errors by basis may leave a component without any, and gives it a probability.
    for (size_t component = 0; component < written.size(); ++component)
        if (written[component].empty())
            tables.fixed[component] = model.components.probabilities[component];
    return tables;
}

} // namespace gr::qec::decode
