#pragma once

#include <gnuradio/qec/model/circuit.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

struct detection_events_options {
    stream_options stream;
};

/// Turns raw measurements into detection events on the GPU.
class QEC_API detection_events : virtual public placed_block {
public:
    using sptr = std::shared_ptr<detection_events>;

    /// Inputs: measurements, and sweep bits if the circuit has any.
    /// Outputs: detectors, and optionally observable flips.
    static sptr make(const circuit& circuit, const detection_events_options& options = {});

    /// Row d lists the measurements whose parity is detector d. One input and one output.
    static sptr make(const std::vector<std::vector<uint32_t>>& matrix, size_t num_measurements,
                     const detection_events_options& options = {});
};

} // namespace gr::qec
