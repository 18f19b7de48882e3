/// \file
/// \brief The fft block, which computes the discrete Fourier transform of each item.

#pragma once

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of fft::make().
struct fft_options {
    /// If false, the block computes the inverse transform, which is not divided by the size.
    bool forward = true;
    /// A factor for each of an input item's numbers. If this is empty, all are 1.
    std::vector<float> window;
    /// If true, the zero frequency is in the middle of the spectrum: in a forward transform's
    /// output, and in an inverse transform's input.
    bool shift = false;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Computes an FFT of each item, as GNU Radio's fft_vcc does.
 *
 * It uses cuFFT on a GPU, and FFTW on the host.
 *
 * \li Input: items of `size` complex numbers.
 * \li Output: their transforms, in items of the same form.
 */
class QEC_API fft : virtual public placed_block {
public:
    using sptr = std::shared_ptr<fft>;

    /*!
     * \brief Makes the block.
     *
     * \param size The count of numbers in an item. It need not be a power of two.
     * \param options The direction, the window, the shift, and where the block runs.
     * \throws std::invalid_argument if `size` is not from 1 to 2^27, or the window has another
     *     length or is not finite.
     * \throws std::runtime_error if the device is a GPU, and cuFFT is not installed.
     */
    static sptr make(size_t size, const fft_options& options = {});
};

} // namespace gr::qec
