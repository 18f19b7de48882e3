#pragma once

#include "decode/compose/windows/window_view.h"

// Bodies for for_each(). A call has a shot for each patch of each of its windows.

namespace gr::qec::decode::windows {

/// Rounds are counted from the call's first input.
struct window_position {
    static constexpr uint32_t no_output = UINT32_MAX;

    /// The last window's silent rounds may lie before that.
    int32_t first;
    uint32_t num_masked;
    /// The row of the outputs that takes what it commits.
    uint32_t output;
};

struct window_batch {
    window_view view;
    const window_position* windows;
    uint32_t num_patches;
    uint32_t row_bytes;
    /// The seams so far, laid out as the input is.
    uint8_t* carried_defects;

    QEC_HOST_DEVICE size_t row_of(size_t shot, uint32_t round) const {
        const int64_t at = int64_t{windows[shot / num_patches].first} + round;
        return (at * num_patches + shot % num_patches) * row_bytes;
    }
};

/// For each byte of each shot.
struct gather_windows {
    window_batch group;
    bool takes_artificial_defects;
    const uint8_t* rounds;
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

/// For each shot.
struct scatter_windows {
    window_batch group;
    const uint8_t* predictions;
    const uint8_t* statuses;
    uint8_t* flips;
    /// May be null.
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
