#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/service/decoder_counts.h>

namespace gr::qec {

struct decoder_handler_options {
    uint32_t decoder_id = 0;
    /// As the decoder block's, or "sliding_window".
    std::string name = "auto";
    parameter_map parameters;
    /// "host" for a host dispatcher, "device_graph" for a device dispatcher, or "shared" for one of
    /// each on the same ring.
    std::string dispatch = "host";
    /// With "device_graph": decodes in a graph that the dispatcher fires, and not in its kernel.
    bool scheduler = false;
    std::string device = "auto";

    /// Row d lists the enqueued bits whose parity is detector d. Without it, the bits are the
    /// measurements of the model's circuit, if it has one, and else the detectors.
    std::optional<std::vector<std::vector<uint32_t>>> detector_matrix;
    /// The bits are the detectors, even if the model has a circuit.
    bool takes_detectors = false;

    /// A shot that the decoder does not solve makes it fail, so that the get has status 3.
    bool fail_on_give_up = false;
    /// An enqueue whose counter does not follow the last gets status 6, as does the get.
    bool check_counter = false;

    /// If given, rounds are decoded in parallel windows as they arrive. The keys are endless, step,
    /// buffer, round_sizes, max_backlog and threads.
    std::optional<parameter_map> windows;
};

/// Serves enqueue_syndromes, get_corrections and reset_decoder for one decoder, on the dispatchers
/// of its message port "calls". Its ring also serves the flowgraph's other such decoders.
class QEC_API decoder_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<decoder_handler>;

    static sptr make(const model& model, const decoder_handler_options& options = {});

    /// Safe to call while the flowgraph runs.
    virtual decoder_counts counts() const = 0;
};

} // namespace gr::qec
