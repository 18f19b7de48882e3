// Builds a syndrome map from a model, and uploads it. The map gives each check's bit in a shot, the
// flips that happen in every shot, and the parity rules that every explicable syndrome obeys.

#include "decode/common/syndrome_map.h"

#include "model/dem/error_model.h"
#include "model/dem/parity_rules.h"

#include <numeric>

namespace gr::qec::decode {

syndrome_map_tables::syndrome_map_tables(const error_model& model, const util::csr_matrix& errors,
                                         std::vector<uint32_t> shot_bits, size_t shot_width)
    : detector_bytes(util::item_bytes(shot_width)), sources(std::move(shot_bits)),
      deterministic_observables(util::item_bytes(model.num_observables)),
      rules(parity_rules(errors, model.num_detectors)) {
    if (sources.empty()) {
        sources.resize(model.num_detectors);
        std::iota(sources.begin(), sources.end(), 0);
    }
    for (const uint32_t check : model.detectors_of(model.deterministic_flips))
        sources[check] |= syndrome_map::inverted;
    for (const uint32_t observable : model.observables_of(model.deterministic_flips))
        util::flip_bit(deterministic_observables.data(), observable);
}

syndrome_map syndrome_map_tables::upload(gpu::arena& into) const {
    return {.detector_bytes = static_cast<uint32_t>(detector_bytes),
            .observable_bytes = static_cast<uint32_t>(deterministic_observables.size()),
            .num_checks = static_cast<uint32_t>(sources.size()),
            .sources = into.upload(sources),
            .deterministic_observables = into.upload(deterministic_observables),
            .rules = into.upload(rules),
            .num_rules = static_cast<uint32_t>(rules.size())};
}

} // namespace gr::qec::decode
