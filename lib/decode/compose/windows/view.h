#pragma once

#include "decode/common/syndrome_map.h"
#include "model/rounds/round_bit.h"

namespace gr::qec::decode::windows {

/// How one kind of window takes its shot from rounds, and what its prediction means.
struct window_view {
    /// As in window_model.
    const round_bit* sources;
    const round_bit* seams;
    uint32_t num_detectors;
    uint32_t num_observables;
    uint32_t num_seams;
    bool has_inverted_sources;

    QEC_HOST_DEVICE size_t detector_bytes() const { return util::item_bytes(num_detectors); }
    QEC_HOST_DEVICE size_t prediction_bytes() const {
        return util::item_bytes(num_observables + num_seams);
    }

    /// One byte of its shot. `read(round, byte)` gives the rounds after the first `num_silent`.
    template <class Read>
    QEC_HOST_DEVICE uint8_t gathered(uint32_t byte, uint32_t num_silent, Read read) const {
        if (8 * byte + 8 <= num_detectors && is_in_a_row(&sources[size_t{8} * byte])) {
            const round_bit first = sources[size_t{8} * byte];
            if (first.round < num_silent)
                return 0;
            const uint32_t high = first.bit % 8 != 0 ? read(first.round, first.bit / 8 + 1) : 0;
            return (high << 8 | read(first.round, first.bit / 8)) >> first.bit % 8;
        }
        uint32_t bits = 0;
        for (uint32_t bit = 0; bit < 8 && 8 * byte + bit < num_detectors; ++bit) {
            const round_bit from = sources[8 * byte + bit];
            const uint32_t at = from.bit & ~syndrome_map::inverted;
            if (from.round >= num_silent)
                bits |= ((read(from.round, at / 8) >> at % 8 ^ from.bit >> 31) & 1) << bit;
        }
        return bits;
    }

    /// Calls one of the two for each flip of a prediction: with an observable, or a seam's place.
    template <class OnObservable, class OnSeam>
    QEC_HOST_DEVICE void scatter(const uint8_t* prediction, OnObservable on_observable,
                                 OnSeam on_seam) const {
        const uint32_t count = num_observables + num_seams;
        for (uint32_t first = 0; first < count; first += 8)
            for (uint32_t bits = prediction[first / 8], at = first; bits != 0 && at < count;
                 bits /= 2, ++at)
                if (bits % 2 != 0)
                    at < num_observables ? on_observable(at) : on_seam(seams[at - num_observables]);
    }

private:
    /// Whether these eight are neighbours in one round, as most are.
    QEC_HOST_DEVICE bool is_in_a_row(const round_bit* eight) const {
        return !has_inverted_sources && eight[7].round == eight[0].round &&
               eight[7].bit == eight[0].bit + 7;
    }
};

} // namespace gr::qec::decode::windows
