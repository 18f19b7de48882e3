#include "decode/api/syndrome_map.h"

#include "model/dem/error_model.h"
#include "model/dem/parity_rules.h"

#include <numeric>

namespace gr::qec::decode {

frame_tables::frame_tables(const error_model& model, const gpu::sparse_rows& errors,
                           std::vector<uint32_t> shot_bits, size_t shot_width)
    : detector_bytes(gpu::item_bytes(shot_width)), sources(std::move(shot_bits)),
      certain_observables(gpu::item_bytes(model.num_observables)),
      rules(parity_rules(errors, model.num_detectors)) {
    if (sources.empty()) {
        sources.resize(model.num_detectors);
        std::iota(sources.begin(), sources.end(), 0);
    }
    for (const uint32_t check : model.detectors_of(model.certain_flips))
        sources[check] |= shot_frame::inverted;
    for (const uint32_t observable : model.observables_of(model.certain_flips))
        gpu::flip_bit(certain_observables.data(), observable);
}

shot_frame frame_tables::upload(gpu::tables& into) const {
    return {.detector_bytes = static_cast<uint32_t>(detector_bytes),
            .observable_bytes = static_cast<uint32_t>(certain_observables.size()),
            .num_checks = static_cast<uint32_t>(sources.size()),
            .sources = into.upload(sources),
            .certain_observables = into.upload(certain_observables),
            .rules = into.upload(rules),
            .num_rules = static_cast<uint32_t>(rules.size())};
}

} // namespace gr::qec::decode
