/// \file
/// \brief The readout_discriminator block, which turns IQ samples into measurement bits.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of readout_discriminator::make().
struct readout_discriminator_options {
    /// The qubit that each measurement of a shot reads. If this is empty, each qubit is measured
    /// once, in order.
    std::vector<uint32_t> qubits;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns a shot's IQ samples into its measurement bits.
 *
 * A bit is 1 where Re(sum of sample x conj(weight)) exceeds its qubit's threshold.
 *
 * \li Input: a shot's complex samples. Each measurement in turn has as many as a row of `weights`.
 * \li Output: the shot's measurements, packed as in Stim's b8 format.
 * \li Message input "thresholds": an f32vector or f64vector for set_thresholds(), or a PDU of one.
 */
class QEC_API readout_discriminator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_discriminator>;

    /*!
     * \brief Makes the block.
     *
     * \param weights A row of complex weights for each qubit. All rows have the same length.
     * \param thresholds A threshold for each qubit.
     * \param options The qubit of each measurement, and where the block runs.
     * \throws std::invalid_argument if `weights` is empty, ragged or not finite, if a threshold is
     *     missing, extra or NaN, or if a measured qubit has no row.
     */
    static sptr make(const std::vector<std::vector<gr_complex>>& weights,
                     const std::vector<float>& thresholds,
                     const readout_discriminator_options& options = {});

    /*!
     * \brief Changes the thresholds from the next batch on. Any thread may call it at any time.
     *
     * \param thresholds A threshold for each qubit.
     * \throws std::invalid_argument if a threshold is missing, extra or NaN.
     */
    virtual void set_thresholds(const std::vector<float>& thresholds) = 0;
};

} // namespace gr::qec
