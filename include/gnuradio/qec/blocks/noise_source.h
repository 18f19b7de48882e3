/// \file
/// \brief The noise_source block, which outputs random numbers.

#pragma once

#include <gnuradio/qec/kernels/number_type.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <optional>

namespace gr::qec {

/// \brief The options of noise_source::make().
struct noise_source_options {
    /// Either "gaussian" or "uniform".
    std::string distribution = "gaussian";
    /// The count of numbers in an item.
    size_t vlen = 1;
    /// The seed of the noise. If it is absent, a random seed is chosen. A seed gives the same noise
    /// on every device, to within rounding.
    std::optional<uint64_t> seed;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Outputs white noise without end, scaled as GNU Radio's Noise Source scales it.
 *
 * \li Output: items of `vlen` numbers.
 * \li Message input "amplitude": a number for set_amplitude(), or a pair that ends in one.
 */
class QEC_API noise_source : virtual public placed_block {
public:
    using sptr = std::shared_ptr<noise_source>;

    /*!
     * \brief Makes the block.
     *
     * \param type Either float32 or complex64.
     * \param amplitude The standard deviation of Gaussian noise, or the largest magnitude of
     *     uniform noise. Each part of a complex number gets this divided by the square root of 2.
     * \param options The distribution, the size of an item, the seed, and where the block runs.
     * \throws std::invalid_argument for another type or distribution, or if `amplitude` is negative
     *     or not finite, `vlen` is 0, or an item would exceed 2^30 bytes.
     */
    static sptr make(number_type type, double amplitude, const noise_source_options& options = {});

    /// \brief Returns the seed in use, whether it was given or chosen at random.
    virtual uint64_t seed() const = 0;

    /*!
     * \brief Changes the amplitude from the next batch on. Any thread may call it at any time.
     *
     * \param amplitude The new amplitude, as in make().
     * \throws std::invalid_argument if it is negative or not finite.
     */
    virtual void set_amplitude(double amplitude) = 0;
};

} // namespace gr::qec
