/// \file
/// \brief The soft_discriminator block, which turns IQ samples into bits and their reliabilities.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of soft_discriminator::make().
struct soft_discriminator_options {
    /// The number of samples in one measurement. It is 1 for integrated IQ points.
    size_t num_samples = 1;
    /// The qubit that each measurement of a shot reads. If this is empty, each qubit is measured
    /// once, in order.
    std::vector<uint32_t> qubits;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns a shot's IQ samples into its measurement bits, and says how reliable each is.
 *
 * It calibrates itself from measurements of each qubit in known states.
 *
 * \li Input: a shot's complex samples. Each measurement in turn has `num_samples`.
 * \li Output 0: the shot's measurements, packed as in Stim's b8 format.
 * \li Output 1 (optional): a byte r for each measurement, whose bit is wrong with the probability
 *     1 / (1 + exp(r / 16)). readout_priors takes these.
 */
class QEC_API soft_discriminator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<soft_discriminator>;

    /*!
     * \brief Makes the block.
     *
     * \param ground A row for each qubit, with the samples of any number of its measurements in the
     *     state 0, end to end.
     * \param excited The same for the state 1.
     * \param options The length of a measurement, the qubit of each, and where the block runs.
     * \throws std::invalid_argument if a qubit lacks whole measurements of either state, if a
     * sample is not finite, if a qubit's states look alike, or if a measured qubit has no row.
     */
    static sptr make(const std::vector<std::vector<gr_complex>>& ground,
                     const std::vector<std::vector<gr_complex>>& excited,
                     const soft_discriminator_options& options = {});

    /*!
     * \brief Returns, for each qubit, the fraction of its calibration's measurements that are
     * misread, as the mean over the two states.
     */
    virtual std::vector<double> misread_rates() const = 0;
};

} // namespace gr::qec
