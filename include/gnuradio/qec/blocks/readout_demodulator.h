/// \file
/// \brief The readout_demodulator block, which separates the tones of a multiplexed readout.

#pragma once

#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of readout_demodulator::make().
struct readout_demodulator_options {
    /// The samples per second. With 1, frequencies are in cycles per sample.
    double sample_rate = 1;
    /// The number of equal segments of an item. Each gives one IQ point for each tone.
    size_t num_points = 1;
    /// The weight of each sample of a segment. If this is empty, a point is the segment's mean.
    std::vector<float> window;
    /// If true, the input's numbers are pairs of I and Q. The type must then be real.
    bool interleaved = false;
    /// If false, each item is a triggered acquisition, at whose first sample every tone has the
    /// phase 0. If true, the items follow each other without gaps, and the phases run on.
    bool continuous_phase = false;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns a digitiser's samples of one feedline into IQ points for each qubit's tone.
 *
 * The point of a segment and a frequency f is the sum of weight * sample * exp(-2 pi i f t) over
 * the segment's samples, where t is a sample's time.
 *
 * \li Input: items of `num_samples` real or complex samples.
 * \li Output: `num_points` complex numbers for each tone in turn, as readout_discriminator and
 *     soft_discriminator take them.
 */
class QEC_API readout_demodulator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_demodulator>;

    /*!
     * \brief Makes the block.
     *
     * \param type The type of the input's numbers: int8, int16, float32 or complex64.
     * \param frequencies The frequency of each tone, which may be negative or in any Nyquist zone.
     * \param num_samples The number of samples in an input item.
     * \param options The sample rate, the segments, the form of the input, and where the block
     * runs. \throws std::invalid_argument for another type, if there is no frequency, if a number
     * is not finite, if `num_points` does not divide `num_samples`, if the window is not as long as
     * a segment, or if an item or the table of weights would exceed 2^30 bytes.
     */
    static sptr make(number_type type, const std::vector<double>& frequencies, size_t num_samples,
                     const readout_demodulator_options& options = {});
};

} // namespace gr::qec
