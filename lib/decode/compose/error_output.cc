#include "decode/compose/error_output.h"

#include "decode/api/decoder.h"
#include "decode/api/model_parameters.h"

namespace gr::qec::decode {

shown_errors show_errors(const model& whole, const std::string& name, const parameter_map& given) {
    const factory& kind = choose(name, whole);
    const parameter_set parameters(name, kind.parameters, given);
    auto [shot_bits, tables] = tables_to_decode(
        whole, parameters,
        parameters.has("basis") ? with_rate_or_rates(whole, parameters) : std::nullopt);
    const bool of_parts = kind.chooses_parts && !tables.decomposed_errors.entries.empty();
    const model plain = model_data::handle_for(tables);

    const mechanisms& columns = of_parts ? tables.parts : tables.errors;
    uint32_t target = tables.num_detectors + tables.num_observables;
    util::csr_matrix effects;
    for (size_t column = 0; column < columns.size(); ++column) {
        effects.push_back(columns.effects[column]);
        effects.entries.push_back(target++);
        ++effects.starts.back();
    }
    std::vector<uint32_t> deterministic_flips = tables.deterministic_flips;
    if (!deterministic_flips.empty())
        deterministic_flips.push_back(target++);

    tables.num_observables = target - tables.num_detectors;
    if (of_parts)
        tables.parts.effects = std::move(effects);
    else
        tables = model_of_columns(tables.num_detectors, tables.num_observables, effects,
                                  columns.probabilities);
    tables.deterministic_flips = std::move(deterministic_flips);
    return {model_data::handle_for(std::move(tables)), of_parts ? plain.parts() : plain.errors(),
            std::move(shot_bits)};
}

} // namespace gr::qec::decode
