#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct window_decoder_options {
    /// Of the decoder for each window, as the decoder block's.
    std::string name = "auto";
    parameter_map parameters;
    round_options rounds;
    /// The rounds that a window commits, and those that it sees on either side. 0 suits the model.
    size_t step = 0;
    size_t buffer = 0;
    /// Warns when more rounds than this have arrived and are not yet committed. 0 never does.
    size_t max_backlog = 0;
    stream_options stream;
};

/*!
 * \brief Decodes a stream of rounds in parallel windows, in constant memory.
 *
 * For each round and patch it gives the observables that the shot's committed corrections flip so
 * far, and optionally the worst shot_status so far. A shot's last round has its prediction.
 */
class QEC_API window_decoder : virtual public placed_block {
public:
    using sptr = std::shared_ptr<window_decoder>;

    static sptr make(const model& model, const window_decoder_options& options = {});

    virtual std::string decoder_name() const = 0;
    /// How it decodes, for people.
    virtual std::string method() const = 0;
    /// The rounds of a shot, or 0 if it is endless.
    virtual uint64_t shot_rounds() const = 0;

    /// The rounds that had arrived and were not committed: at its latest call, and the most in this
    /// run. Safe to call while the flowgraph runs.
    virtual uint64_t backlog() const = 0;
    virtual uint64_t most_backlog() const = 0;
};

} // namespace gr::qec
