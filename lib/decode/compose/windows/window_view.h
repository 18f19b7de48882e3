#pragma once

#include "decode/common/syndrome_map.h"
#include "model/rounds/round_bit.h"

namespace gr::qec::decode::windows {

/// How one kind of window takes its shot from rounds, and what its prediction means.
struct window_view {
    /// As in window_model.
    const round_bit* sources;
    const round_bit* artificial_defects;
    uint32_t num_detectors;
    uint32_t num_observables;
    uint32_t num_artificial_defects;
    bool has_inverted_sources;

    QEC_HOST_DEVICE size_t detector_bytes() const { return util::item_bytes(num_detectors); }
    QEC_HOST_DEVICE size_t prediction_bytes() const {
        return util::item_bytes(num_observables + num_artificial_defects);
    }

    /// One byte of its shot. `read(round, byte)` gives the rounds after the first `num_silent`.
    template <class Read>
    QEC_HOST_DEVICE uint8_t gather_byte(uint32_t byte, uint32_t num_masked, Read read) const {
        if (8 * byte + 8 <= num_detectors && are_consecutive(&sources[size_t{8} * byte])) {
            const round_bit first = sources[size_t{8} * byte];
            if (first.round < num_masked)
                return 0;
            const uint32_t high = first.bit % 8 != 0 ? read(first.round, first.bit / 8 + 1) : 0;
            return (high << 8 | read(first.round, first.bit / 8)) >> first.bit % 8;
        }
        uint32_t bits = 0;
        for (uint32_t bit = 0; bit < 8 && 8 * byte + bit < num_detectors; ++bit) {
            const round_bit from = sources[8 * byte + bit];
            const uint32_t at = from.bit & ~syndrome_map::inverted;
            if (from.round >= num_masked)
                bits |= ((read(from.round, at / 8) >> at % 8 ^ from.bit >> 31) & 1) << bit;
        }
        return bits;
    }

    /// Calls one of the two for each flip of a prediction: with an observable, or a seam's place.
    template <class OnObservable, class OnArtificialDefect>
    QEC_HOST_DEVICE void scatter(const uint8_t* prediction, OnObservable on_observable,
                                 OnArtificialDefect on_artificial_defect) const {
        const uint32_t count = num_observables + num_artificial_defects;
        for (uint32_t first = 0; first < count; first += 8)
            for (uint32_t bits = prediction[first / 8], at = first; bits != 0 && at < count;
                 bits /= 2, ++at)
                if (bits % 2 != 0)
                    at < num_observables
                        ? on_observable(at)
                        : on_artificial_defect(artificial_defects[at - num_observables]);
    }

private:
    /// Whether these eight are neighbours in one round, as most are.
    QEC_HOST_DEVICE bool are_consecutive(const round_bit* eight) const {
        return !has_inverted_sources && eight[7].round == eight[0].round &&
               eight[7].bit == eight[0].bit + 7;
    }
};

} // namespace gr::qec::decode::windows
