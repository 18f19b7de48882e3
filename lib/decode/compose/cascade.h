#pragma once

// A cascade is a decoder made of two. The first stage decodes every shot. The second decodes only
// the shots that the first gave up on, and replaces their observables, status and weight. The list
// of those shots and their marginals stay on the device, so the host never waits between the two.

#include "decode/api/decoder.h"
#include "decode/api/results.h"

namespace gr::qec::decode {

/// The two stages of a cascade, which are plans for the same model on the same device.
struct cascade_stages {
    std::unique_ptr<plan> first;
    std::unique_ptr<plan> second;
    /// Whether the second stage reads the marginals that the first writes.
    bool passes_marginals = false;
    /// The second stage also decodes the shots that have at most this many detection events, but
    /// not none.
    uint32_t max_events_to_repeat = 0;
    /// Whether the second stage gets few shots, and slices a large batch by itself. Batches then
    /// have the size that suits the first stage, and those few shots are packed into the second's
    /// first slices. It cannot go with `passes_marginals`, or with priors that vary.
    bool packs_shots = false;
    /// Whether the second stage also replaces the output `iterations`. It cannot go with
    /// `packs_shots`.
    bool second_iterates = false;
};

/// Returns the plan that runs the two stages as one decoder. Both stages must honour a batch's
/// to-do list.
std::unique_ptr<plan> make_cascade(cascade_stages stages, const batch_shape& shape,
                                   gpu::device& device);

/// A predicate for building a to-do list, which selects the shots that the second stage decodes.
struct needs_second_stage {
    const uint8_t* status;
    const uint8_t* detectors;
    size_t detector_bytes;
    uint32_t max_events;

    QEC_HOST_DEVICE bool operator()(size_t shot) const {
        if (status[shot] == static_cast<uint8_t>(shot_status::gave_up))
            return true;
        uint32_t num_events = 0;
        for (size_t at = 0; max_events > 0 && num_events <= max_events && at < detector_bytes; ++at)
            for (unsigned ones = detectors[shot * detector_bytes + at]; ones != 0; ones &= ones - 1)
                ++num_events;
        return num_events > 0 && num_events <= max_events;
    }
};

/// A body for gpu::enqueue_each(), which is called for each position of a to-do list. It copies one
/// field's row between that shot of a batch and that position of a packed batch.
struct copy_listed_row {
    shot_list list;
    uint8_t* whole;
    uint8_t* packed;
    size_t row_bytes;
    bool is_packing;

    QEC_HOST_DEVICE void operator()(size_t position) const {
        if (position >= *list.count)
            return;
        uint8_t* const in_whole = whole + list.shots[position] * row_bytes;
        uint8_t* const in_packed = packed + position * row_bytes;
        for (size_t at = 0; at < row_bytes; ++at)
            (is_packing ? in_packed : in_whole)[at] = (is_packing ? in_whole : in_packed)[at];
    }
};

} // namespace gr::qec::decode
