#pragma once

#include "decode/compose/windows/view.h"

// Bodies for for_each(). A call has a shot for each patch of each of its windows.

namespace gr::qec::decode::windows {

/// Rounds are counted from the call's first input.
struct placed_window {
    static constexpr uint32_t no_output = UINT32_MAX;

    /// The last window's silent rounds may lie before that.
    int32_t first;
    uint32_t num_silent;
    /// The row of the outputs that takes what it commits.
    uint32_t output;
};

struct window_batch {
    window_view kind;
    const placed_window* windows;
    uint32_t num_patches;
    uint32_t row_bytes;
    /// The seams so far, laid out as the input is.
    uint8_t* carried;

    QEC_HOST_DEVICE size_t row_of(size_t shot, uint32_t round) const {
        const int64_t at = int64_t{windows[shot / num_patches].first} + round;
        return (at * num_patches + shot % num_patches) * row_bytes;
    }
};

/// For each byte of each shot.
struct gather_windows {
    window_batch in;
    bool takes_seams;
    const uint8_t* rounds;
    uint8_t* shots;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t shot = index / in.kind.detector_bytes();
        const size_t first = in.row_of(shot, 0);
        const size_t stride = size_t{in.num_patches} * in.row_bytes;
        shots[index] = in.kind.gathered(index % in.kind.detector_bytes(),
                                        in.windows[shot / in.num_patches].num_silent,
                                        [&](uint32_t round, uint32_t byte) {
                                            const size_t at = first + round * stride + byte;
                                            return rounds[at] ^ (takes_seams ? in.carried[at] : 0);
                                        });
    }
};

/// For each shot.
struct scatter_windows {
    window_batch in;
    const uint8_t* predictions;
    const uint8_t* statuses;
    uint8_t* flips;
    /// May be null.
    uint8_t* status;

    QEC_HOST_DEVICE void operator()(size_t shot) const {
        const uint32_t output = in.windows[shot / in.num_patches].output;
        const bool has_output = output != placed_window::no_output;
        const size_t row = size_t{output} * in.num_patches + shot % in.num_patches;
        if (has_output && status != nullptr)
            status[row] = statuses[shot];
        in.kind.scatter(
            predictions + shot * in.kind.prediction_bytes(),
            [&](uint32_t observable) {
                if (has_output)
                    util::flip_bit(flips + row * util::item_bytes(in.kind.num_observables),
                                   observable);
            },
            [&](round_bit seam) {
                util::atomic_flip_bit(in.carried + in.row_of(shot, seam.round), seam.bit);
            });
    }
};

} // namespace gr::qec::decode::windows
