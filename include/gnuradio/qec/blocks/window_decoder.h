/// \file
/// \brief The window_decoder block, which decodes a stream of rounds of any length.

#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of window_decoder::make().
struct window_decoder_options {
    /// The name of the decoder that decodes each window, as in decoder_options.
    std::string name = "auto";
    /// That decoder's parameters, by name.
    parameter_map parameters;
    /// How the model's shots are cut into rounds, and how many patches there are.
    round_options rounds;
    /// The number of rounds in a window's commit region. With 0, it is chosen to suit the model and
    /// the decoder.
    size_t step = 0;
    /// The number of rounds that a window sees on either side of its commit region. With 0, it is
    /// chosen to suit the model.
    size_t buffer = 0;
    /// The block warns, at most every 10 seconds, when more rounds than this have arrived and are
    /// not yet committed. With 0 it never warns. A run fails if the input buffer cannot hold more
    /// than this many rounds.
    size_t max_backlog = 0;
    /// The device to run on, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Decodes a stream of rounds in parallel windows, in constant memory.
 *
 * A round is output once it is committed. The first item of a run, and the first after unlock(), is
 * taken as the first round of a shot. Stream tags are not propagated.
 *
 * \li Input: one round's detectors for every patch, laid out as round_options describes.
 * \li Output 0: for each round and patch, the observables that the shot's committed corrections
 *     have flipped so far. In a shot's last round, this is the shot's prediction.
 * \li Output 1 (optional): for each round and patch, a shot_status for the shot's windows so far.
 *     It is `solved` if all were, `gave_up` if the decoder gave up on any, and otherwise
 *     `unexplained`.
 */
class QEC_API window_decoder : virtual public placed_block {
public:
    using sptr = std::shared_ptr<window_decoder>;

    /*!
     * \brief Makes the block.
     *
     * \param model The error model to decode.
     * \param options The decoder, the rounds and patches, the windows' sizes, and where the block
     *     runs.
     * \throws std::invalid_argument if the model cannot be cut into such rounds and windows, or if
     *     the decoder or a parameter is not valid for it.
     */
    static sptr make(const model& model, const window_decoder_options& options = {});

    /// \brief Returns the name of the decoder that was chosen for the windows.
    virtual std::string decoder_name() const = 0;
    /// \brief Returns a description of how the block decodes, which is meant for people to read.
    virtual std::string method() const = 0;
    /// \brief Returns the number of rounds in a shot, or 0 if it is endless.
    virtual uint64_t shot_rounds() const = 0;

    /*!
     * \brief Returns the number of rounds that had arrived but were not committed when the block
     * last worked. It is safe to call while the flowgraph runs.
     */
    virtual uint64_t backlog() const = 0;
    /*!
     * \brief Returns the peak of backlog() in this run. It is safe to call while the flowgraph
     * runs.
     */
    virtual uint64_t most_backlog() const = 0;
};

} // namespace gr::qec
