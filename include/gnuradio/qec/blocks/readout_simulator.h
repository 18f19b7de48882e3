/// \file
/// \brief The readout_simulator block, which turns measurement bits into noisy IQ samples.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

#include <optional>

namespace gr::qec {

/// \brief The options of readout_simulator::make().
struct readout_simulator_options {
    /// The qubit that each measurement of a shot reads. If this is empty, each qubit is measured
    /// once, in order.
    std::vector<uint32_t> qubits;
    /// The seed of the noise. If it is absent, a random seed is chosen. A seed gives the same noise
    /// on every device, to within rounding.
    std::optional<uint64_t> seed;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Turns a shot's measurement bits into the IQ samples that readout_discriminator takes.
 *
 * Each measurement becomes its qubit's row of `ground` or `excited`, plus Gaussian noise.
 *
 * \li Input: a shot's measurements, packed as in Stim's b8 format.
 * \li Output: the shot's complex samples. Each measurement in turn has as many as a row of
 *     `ground`.
 * \li Message input "noise": a number for set_noise(), or a pair that ends in one.
 */
class QEC_API readout_simulator : virtual public placed_block {
public:
    using sptr = std::shared_ptr<readout_simulator>;

    /*!
     * \brief Makes the block.
     *
     * \param ground A row for each qubit, with its mean samples when the bit is 0. All rows have
     *     the same length.
     * \param excited The mean samples when the bit is 1, in a table of the same shape.
     * \param noise The standard deviation of the noise, in both I and Q.
     * \param options The qubit of each measurement, the seed, and where the block runs.
     * \throws std::invalid_argument if the tables are empty, ragged, unlike in shape or not finite,
     *     if `noise` is negative or not finite, or if a measured qubit has no row.
     */
    static sptr make(const std::vector<std::vector<gr_complex>>& ground,
                     const std::vector<std::vector<gr_complex>>& excited, double noise,
                     const readout_simulator_options& options = {});

    /// \brief Returns the seed in use, whether it was given or chosen at random.
    virtual uint64_t seed() const = 0;

    /*!
     * \brief Changes the noise from the next batch on. Any thread may call it at any time.
     *
     * \param noise The standard deviation of the noise, in both I and Q.
     * \throws std::invalid_argument if it is negative or not finite.
     */
    virtual void set_noise(double noise) = 0;
};

} // namespace gr::qec
