#pragma once

#include <gnuradio/qec/gpu/stop_view.h>

#include <cstddef>
#include <cstdint>

namespace gr::qec::decode {

/// Shots to decode and where their results go, all in the device's memory. Any output may be null,
/// and none is cleared first. Rows are bit-packed, unaligned, and have the model's sizes.
struct batch {
    size_t num_shots = 0;
    const uint8_t* detectors = nullptr;

    uint8_t* observables = nullptr;
    /// A shot_status for each.
    uint8_t* status = nullptr;
    /// The sum of ln((1 - p) / p) over the chosen errors. Infinite unless the shot is solved.
    double* weight = nullptr;
    uint32_t* iterations = nullptr;

    /// Once raised, the decoder ends soon, and the outputs mean nothing.
    gpu::stop_view stop{};
    /// Which member of a Relay-BP ensemble decodes them. It is 0 for every other decoder.
    uint32_t chain = 0;
};

} // namespace gr::qec::decode
