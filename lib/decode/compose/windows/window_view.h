// This file has the host/device logic that moves bits between a stream of rounds and one window. A
// window's decoder treats the window as a shot of its own, with its own numbering of detectors. A
// kind of window is a set of windows that have the same contents, and so share a plan.

#pragma once

#include "decode/common/syndrome_map.h"
#include "model/rounds/round_bit.h"

namespace gr::qec::decode::windows {

/// The tables of one kind of window, which say how its syndrome is gathered from rounds and what
/// the bits of its prediction mean. It owns no memory, and counts rounds from the window's first.
struct window_view {
    /// The round and bit of each of the window's detectors, in order. The bit is marked with
    /// syndrome_map::inverted if the detector flips in every shot.
    const round_bit* sources;
    /// The round and bit of each detector outside the commit region that the window can flip.
    const round_bit* artificial_defects;
    uint32_t num_detectors;
    /// A prediction has a bit for each true observable, and then one for each artificial defect.
    uint32_t num_observables;
    uint32_t num_artificial_defects;
    /// Whether any of `sources` is marked as inverted.
    bool has_inverted_sources;

    QEC_HOST_DEVICE size_t detector_bytes() const { return util::item_bytes(num_detectors); }
    QEC_HOST_DEVICE size_t prediction_bytes() const {
        return util::item_bytes(num_observables + num_artificial_defects);
    }

    /// Returns one byte of the window's packed syndrome. `read(round, byte)` must return a byte of
    /// a round's packed detectors. The first `num_masked` rounds count as 0, and are never read.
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

    /// Visits each set bit of a prediction. It calls `on_observable` with the index of a true
    /// observable, or `on_artificial_defect` with the round_bit of a defect.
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
    /// Returns whether eight sources are consecutive bits of one round, as most are, so that they
    /// can be copied with a shift.
    QEC_HOST_DEVICE bool are_consecutive(const round_bit* eight) const {
        return !has_inverted_sources && eight[7].round == eight[0].round &&
               eight[7].bit == eight[0].bit + 7;
    }
};

} // namespace gr::qec::decode::windows
