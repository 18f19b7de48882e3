#pragma once

#include "gpu/arena.h"
#include "util/bits.h"

namespace gr::qec {
struct error_model;
}

namespace gr::qec::decode {

/// How a decoder's checks lie in the shots that it is given, with the model's certain flips undone.
struct syndrome_map {
    static constexpr uint32_t inverted = 1U << 31;

    uint32_t detector_bytes;
    uint32_t observable_bytes;
    uint32_t num_checks;
    /// For each check, its bit in a shot, plus `inverted` if that bit flips for certain.
    const uint32_t* sources;
    /// The prediction when no error is chosen.
    const uint8_t* certain_observables;
    /// See parity_rules().
    util::csr_view rules;
    uint32_t num_rules;

    QEC_HOST_DEVICE static bool bit_from(const uint8_t* shot, uint32_t source) {
        return util::get_bit(shot, source & ~inverted) != (source >= inverted);
    }

    QEC_HOST_DEVICE bool syndrome(const uint8_t* shot, uint32_t check) const {
        return bit_from(shot, sources[check]);
    }

    /// Tries rules first, first + stride, and so on.
    QEC_HOST_DEVICE bool breaks_a_rule(const uint8_t* shot, uint32_t first, uint32_t stride) const {
        for (uint32_t rule = first; rule < num_rules; rule += stride) {
            bool is_odd = false;
            for (uint32_t at = rules.begin(rule); at < rules.end(rule); ++at)
                is_odd ^= syndrome(shot, rules.entries[at]);
            if (is_odd)
                return true;
        }
        return false;
    }
};

/// The host's copy of a frame.
struct syndrome_map_tables {
    /// `errors` lists the checks of each error that the decoder can choose. Check k is detector
    /// `shot_bits[k]` of a shot of `shot_width` detectors; with no `shot_bits`, detector k.
    syndrome_map_tables(const error_model& model, const util::csr_matrix& errors,
                        std::vector<uint32_t> shot_bits, size_t shot_width);

    syndrome_map upload(gpu::arena& into) const;

    size_t detector_bytes;
    std::vector<uint32_t> sources;
    std::vector<uint8_t> certain_observables;
    util::csr_matrix rules;
};

} // namespace gr::qec::decode
