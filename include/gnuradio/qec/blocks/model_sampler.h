/// \file
/// \brief The model_sampler block, which samples a detector error model on the GPU.

#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

#include <cstdint>
#include <optional>

namespace gr::qec {

/// \brief The options of model_sampler::make().
struct model_sampler_options {
    /// The block ends after this many shots. With 0 it never ends.
    uint64_t num_shots = 0;
    /// The seed of the random numbers. If it is absent, a random seed is chosen. A seed gives the
    /// same shots on every device.
    std::optional<uint64_t> seed;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
    /// Whether the model's circuit is sampled exactly. A model takes the outcomes of a Pauli
    /// channel or of heralded noise as independent errors, though at most one of them can happen.
    bool exact = false;
};

/*!
 * \brief Samples an error model's errors on the GPU, and outputs what they flip.
 *
 * An item is one shot, packed as in Stim's b8 format.
 *
 * \li Output 0: the detectors.
 * \li Output 1 (optional): the true observable flips.
 * \li Message input "priors": an f32vector or an f64vector, or a PDU that holds one, for
 * set_priors().
 */
class QEC_API model_sampler : virtual public placed_block {
public:
    using sptr = std::shared_ptr<model_sampler>;

    /*!
     * \brief Makes the block.
     *
     * \param model The error model to sample.
     * \param options The number of shots, the seed, and where the block runs.
     */
    static sptr make(const model& model, const model_sampler_options& options = {});

    /// \brief Returns the seed in use, whether it was given or chosen at random.
    virtual uint64_t seed() const = 0;

    /*!
     * \brief Samples another model from the next batch on. Any thread may call it at any time.
     *
     * \param model The error model to sample.
     * \throws std::invalid_argument unless it has as many detectors and observables as the last.
     */
    virtual void set_model(const model& model) = 0;

    /*!
     * \brief Does what set_model() does, with the present model's errors and other probabilities.
     *
     * \param priors A probability for each of the model's errors as written.
     * \throws std::invalid_argument if there are more or fewer, or one is not from 0 to 1.
     */
    virtual void set_priors(const std::vector<double>& priors) = 0;
};

} // namespace gr::qec
