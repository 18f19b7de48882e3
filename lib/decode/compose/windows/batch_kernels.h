// This file has the two steps that surround the decoding of a batch of windows, as bodies for
// gpu::for_each(). One gathers the windows' syndromes from a stream of rounds, and the other
// scatters their predictions. The decoder's batch has a shot for each patch of each window, so shot
// s is patch s % num_patches of window s / num_patches.

#pragma once

#include "decode/compose/windows/window_view.h"

namespace gr::qec::decode::windows {

/// Says where one window of a batch lies in the input and in the output of a call.
struct window_position {
    /// This value of `output` marks a window that is decoded only for its artificial defects.
    static constexpr uint32_t no_output = UINT32_MAX;

    /// The window's first round, counted from the call's first input round. It is negative if the
    /// masked rounds of a last window lie before that.
    int32_t first;
    /// The number of rounds at the window's start that are read as 0.
    uint32_t num_masked;
    /// The output round that receives the observables and the status that the window commits.
    uint32_t output;
};

/// The windows of one kind in a call. Its pointers are addresses on the device that decodes.
struct window_batch {
    window_view view;
    const window_position* windows;
    uint32_t num_patches;
    /// The size of one round of one patch. The input holds all patches of a round, then the next
    /// round.
    uint32_t row_bytes;
    /// The artificial defects of the windows that have been decoded so far, laid out as the input
    /// is.
    uint8_t* carried_defects;

    /// Returns the byte offset in the input of a shot's round, which is counted from its window's
    /// first.
    QEC_HOST_DEVICE size_t row_of(size_t shot, uint32_t round) const {
        const int64_t at = int64_t{windows[shot / num_patches].first} + round;
        return (at * num_patches + shot % num_patches) * row_bytes;
    }
};

/// Builds the windows' syndromes. It is called once for each byte of each shot.
struct gather_windows {
    window_batch group;
    /// Whether the carried defects are XORed into the rounds.
    bool takes_artificial_defects;
    /// The call's input.
    const uint8_t* rounds;
    /// It receives the packed syndromes, which the decoder then reads.
    uint8_t* shots;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t shot = index / group.view.detector_bytes();
        const size_t first = group.row_of(shot, 0);
        const size_t stride = size_t{group.num_patches} * group.row_bytes;
        shots[index] = group.view.gather_byte(
            index % group.view.detector_bytes(), group.windows[shot / group.num_patches].num_masked,
            [&](uint32_t round, uint32_t byte) {
                const size_t at = first + round * stride + byte;
                return rounds[at] ^ (takes_artificial_defects ? group.carried_defects[at] : 0);
            });
    }
};

/// Writes the windows' committed observables to the call's outputs, and XORs their artificial
/// defects into the carried ones. It is called once for each shot.
struct scatter_windows {
    window_batch group;
    /// The decoder's outputs for each shot.
    const uint8_t* predictions;
    const uint8_t* statuses;
    /// The call's output of packed observables for each round and patch, which must start as zeros.
    uint8_t* flips;
    /// The call's output of a status for each round and patch. It may be null.
    uint8_t* status;

    QEC_HOST_DEVICE void operator()(size_t shot) const {
        const uint32_t output = group.windows[shot / group.num_patches].output;
        const bool has_output = output != window_position::no_output;
        const size_t row = size_t{output} * group.num_patches + shot % group.num_patches;
        if (has_output && status != nullptr)
            status[row] = statuses[shot];
        group.view.scatter(
            predictions + shot * group.view.prediction_bytes(),
            [&](uint32_t observable) {
                if (has_output)
                    util::flip_bit(flips + row * util::item_bytes(group.view.num_observables),
                                   observable);
            },
            [&](round_bit defect) {
                util::atomic_flip_bit(group.carried_defects + group.row_of(shot, defect.round),
                                      defect.bit);
            });
    }
};

} // namespace gr::qec::decode::windows
