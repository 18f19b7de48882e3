/// \file
/// \brief The round_sampler block, which samples an error model as a stream of rounds.

#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of round_sampler::make().
struct round_sampler_options {
    /// How the model's shots are cut into rounds, and how many patches there are.
    round_options rounds;
    /// The block ends after this many shots of each patch. With 0 it never ends.
    uint64_t num_shots = 0;
    /// The seed of the random numbers. If it is absent, a random seed is chosen. A seed gives the
    /// same rounds on every device, but not the same shots as in model_sampler.
    std::optional<uint64_t> seed;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Samples a model's errors one round at a time, as the items that window_decoder takes.
 *
 * Each run starts with the first round of a shot, unless the shot is endless.
 *
 * \li Output 0: one round's detectors for every patch, laid out as round_options describes.
 * \li Output 1 (optional): for each round and patch, the observables that the shot's errors have
 *     flipped so far.
 */
class QEC_API round_sampler : virtual public placed_block {
public:
    using sptr = std::shared_ptr<round_sampler>;

    /*!
     * \brief Makes the block.
     *
     * \param model The error model to sample.
     * \param options The rounds and patches, the number of shots, the seed, and where the block
     *     runs.
     * \throws std::invalid_argument if the model cannot be cut into rounds as asked, or if
     *     `num_shots` shots would never end.
     */
    static sptr make(const model& model, const round_sampler_options& options = {});

    /// \brief Returns the seed in use, whether it was given or chosen at random.
    virtual uint64_t seed() const = 0;
    /// \brief Returns the number of rounds in a shot, or 0 if it is endless.
    virtual uint64_t shot_rounds() const = 0;

    /*!
     * \brief Samples another model's errors from the next batch on, even within a shot.
     *
     * Any thread may call it at any time. Errors that began before the change stay whole.
     *
     * \param model A model with as many rounds and observables, and rounds of as many bytes.
     * \throws std::invalid_argument if it differs in those, or cannot be cut into rounds.
     */
    virtual void set_model(const model& model) = 0;
};

} // namespace gr::qec
