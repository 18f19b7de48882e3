#pragma once

// The syndrome map, which tells a decoder how to read its syndrome from a bit-packed shot. A check
// is a detector that the decoder uses, which may be only some of the shot's.

#include "gpu/arena.h"
#include "util/bits.h"

namespace gr::qec {
struct error_model;
}

namespace gr::qec::decode {

/// A view of the map in a device's memory. Reading through it undoes the model's deterministic
/// flips, which are those that happen in every shot.
struct syndrome_map {
    /// This bit is set in an entry of `sources` whose detector flips in every shot.
    static constexpr uint32_t inverted = 1U << 31;

    /// The size of one shot's detectors.
    uint32_t detector_bytes;
    /// The size of one shot's prediction.
    uint32_t observable_bytes;
    uint32_t num_checks;
    /// For each check, the index of its bit in a shot, possibly with `inverted` set.
    const uint32_t* sources;
    /// The bit-packed prediction when no error is chosen.
    const uint8_t* deterministic_observables;
    /// Each row is a parity rule: a set of checks of which every error flips an even number.
    util::csr_view rules;
    uint32_t num_rules;

    /// Returns the syndrome bit that an entry of `sources` describes.
    QEC_HOST_DEVICE static bool bit_from(const uint8_t* shot, uint32_t source) {
        return util::get_bit(shot, source & ~inverted) != (source >= inverted);
    }

    /// Returns whether the check is violated in that shot.
    QEC_HOST_DEVICE bool syndrome(const uint8_t* shot, uint32_t check) const {
        return bit_from(shot, sources[check]);
    }

    /// Returns whether the syndrome is odd on some parity rule, in which case no errors explain it.
    /// It tries only the rules `first`, `first + stride` and so on, so that threads can share them.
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

/// The arrays of a syndrome map, in the host's memory. Each has the meaning that it has in the
/// view.
struct syndrome_map_tables {
    /// `errors` lists the checks of each error that the decoder can choose. Check k is bit
    /// `shot_bits[k]` of a shot that has `shot_width` bits. If `shot_bits` is empty, it is bit k.
    syndrome_map_tables(const error_model& model, const util::csr_matrix& errors,
                        std::vector<uint32_t> shot_bits, size_t shot_width);

    /// Copies the arrays into the arena, and returns a view of the copies.
    syndrome_map upload(gpu::arena& into) const;

    size_t detector_bytes;
    std::vector<uint32_t> sources;
    std::vector<uint8_t> deterministic_observables;
    util::csr_matrix rules;
};

} // namespace gr::qec::decode
