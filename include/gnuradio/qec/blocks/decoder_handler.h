/// \file
/// \brief The decoder_handler block, which serves a decoder over a ring.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/service/decoder_counts.h>

namespace gr::qec {

/// \brief The options of decoder_handler::make().
struct decoder_handler_options {
    /// The id by which clients address this decoder. Each decoder of a flowgraph needs its own.
    uint32_t decoder_id = 0;
    /// The decoder's name, as in decoder_options, or "sliding_window".
    std::string name = "auto";
    /// The decoder's parameters, by name.
    parameter_map parameters;
    /// Which dispatchers serve the decoder: "host" for a host dispatcher, "device_graph" for a
    /// device dispatcher, or "shared" for one of each on the same ring.
    std::string dispatch = "host";
    /// If true, and the dispatch is "device_graph", shots are decoded in a CUDA graph that the
    /// dispatcher launches, and not in the dispatcher's own kernel.
    bool scheduler = false;
    /// The device that the decoder runs on. Its dispatchers must have the same device.
    std::string device = "auto";

    /// Row d lists the enqueued bits whose parity is detector d. Without a matrix, clients enqueue
    /// the measurements of the model's circuit if it has one, and otherwise the detectors.
    std::optional<std::vector<std::vector<uint32_t>>> detector_matrix;
    /// If true, clients enqueue the detectors, even if the model has a circuit.
    bool takes_detectors = false;

    /// If true, a shot that the decoder does not solve counts as a failure, so that get_corrections
    /// returns status 3.
    bool fail_on_give_up = false;
    /// If true, an enqueue whose counter does not follow the previous one gets status 6, and so
    /// does get_corrections.
    bool check_counter = false;

    /// If this is given, rounds are decoded in parallel windows as they arrive. Its keys are
    /// endless, step, buffer, round_sizes, max_backlog and threads.
    std::optional<parameter_map> windows;

    /// If true, the decoder finds each shot's complementary gap, for get_corrections_with_gap.
    bool gap = false;
};

/*!
 * \brief Serves enqueue_syndromes, get_corrections and reset_decoder for one decoder.
 *
 * Its ring also accepts calls for the flowgraph's other decoder_handler blocks. The decoder is
 * reset at the start of each run. The block has no stream ports.
 *
 * \li Message input "calls": connect the dispatcher or dispatchers that `dispatch` asks for.
 */
class QEC_API decoder_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<decoder_handler>;

    /*!
     * \brief Makes the block.
     *
     * \param model The error model to decode.
     * \param options The decoder, how it is dispatched, and what clients enqueue.
     * \throws std::invalid_argument if the decoder, a parameter or the dispatch is not valid for
     *     the model, or if both `detector_matrix` and `takes_detectors` are given.
     */
    static sptr make(const model& model, const decoder_handler_options& options = {});

    /*!
     * \brief Returns the numbers of calls, decodes and errors so far. It is safe to call while the
     * flowgraph runs.
     */
    virtual decoder_counts counts() const = 0;
};

} // namespace gr::qec
