// Builds the tables with which an ensemble weighs and combines its members' solutions: each error's
// weight, detectors and logical class.

#include "decode/compose/synthesis_tables.h"

#include "model/dem/error_model.h"
#include "util/random.h"

namespace gr::qec::decode::ensemble {

model_view upload_model(const error_model& model, const tanner_graph& graph, gpu::arena& into) {
    const auto random_words = [](uint32_t index) { return util::random_bits(0, index, 0, 0); };
    const uint32_t num_logical = model.num_observables - model.num_marker_observables;
    std::vector<error_sums> sums;
    util::csr_matrix detectors;
    util::csr_matrix observables;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        detectors.push_back(model.detectors_of(model.errors.effects[error]));
        observables.push_back(model.observables_of(model.errors.effects[error]));
        uint64_t logical_class = 0;
        for (const uint32_t observable : observables[error])
            logical_class ^= observable < num_logical ? random_words(observable).first : 0;
        sums.push_back({std::llround(weight_of(model.errors.probabilities[error]) / weight_unit),
                        logical_class, random_words(error).second});
    }
    return {.syndrome_map = graph.syndrome_map.upload(into),
            .num_errors = static_cast<uint32_t>(sums.size()),
            .sums = into.upload(sums),
            .detectors = into.upload(detectors),
            .observables = into.upload(observables),
            .errors = into.upload(util::transposed(detectors, model.num_detectors))};
}

} // namespace gr::qec::decode::ensemble
