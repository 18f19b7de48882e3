/// \file
/// \brief The detection_events block, which turns raw measurements into a decoder's input.

#pragma once

#include <gnuradio/qec/model/circuit.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <cstdint>
#include <vector>

namespace gr::qec {

/// \brief The options of detection_events::make().
struct detection_events_options {
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns raw measurements into detection events on the GPU, as `stim m2d` does.
 *
 * An item is one shot, packed as in Stim's b8 format. With two inputs, the block ends when either
 * ends, and warns if the other was longer.
 *
 * \li Input 0: the measurements.
 * \li Input 1 (only for a circuit that has sweep bits): the sweep bits.
 * \li Output 0: the detectors.
 * \li Output 1 (optional, and only for a circuit): the observable flips.
 */
class QEC_API detection_events : virtual public placed_block {
public:
    using sptr = std::shared_ptr<detection_events>;

    /*!
     * \brief Makes the block for a circuit's detectors and observables.
     *
     * \param circuit The circuit that the measurements come from.
     * \param options The device to run on, and the size of the stream buffers.
     */
    static sptr make(const circuit& circuit, const detection_events_options& options = {});

    /*!
     * \brief Makes the block for a detector matrix. It has one input and one output.
     *
     * \param matrix Row d lists the measurements whose parity is detector d.
     * \param num_measurements The number of measurements in a shot.
     * \param options The device to run on, and the size of the stream buffers.
     * \throws std::invalid_argument if a row lists a measurement that a shot does not have.
     */
    static sptr make(const std::vector<std::vector<uint32_t>>& matrix, size_t num_measurements,
                     const detection_events_options& options = {});
};

} // namespace gr::qec
