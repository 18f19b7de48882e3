// Puts a recorded decoder's enqueues back together into shots.

#pragma once

#include "recording/reader.h"

namespace gr::qec::recording {

/// Shots of one length, as rows that are packed as in Stim's b8 format.
struct packed_shots {
    size_t num_shots = 0;
    bytes rows;
};

/// The whole shots that one decoder was sent.
struct recorded_shots {
    /// The shots by their number of bits, which varies only for a decoder of endless shots.
    std::map<size_t, packed_shots> by_length;
    /// The enqueues that belong to no whole shot.
    size_t num_unused_enqueues = 0;
};

/// Returns a decoder's shots, as the bits that were enqueued. The recording must describe it.
QEC_API recorded_shots shots_of(const contents& recording, uint32_t decoder);

/// Returns the detection events of shots whose measurements the decoder's record has a map for.
QEC_API packed_shots detection_events_of(const packed_shots& measurements,
                                         const decoder_record& decoder);

} // namespace gr::qec::recording
