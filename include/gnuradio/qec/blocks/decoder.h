#pragma once

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct decoder_options {
    /// One that `gr-qec info` lists, or "auto": matching where the model allows, else Relay-BP.
    std::string name = "auto";
    parameter_map parameters;
    /// The output ports, in order: "observables" (bit-packed), "status" (a shot_status), "weight"
    /// (a double) and "iterations" (a uint32_t).
    std::vector<std::string> outputs{"observables"};
    stream_options stream;
};

/// Decodes shots. A shot's result depends on the model, the parameters and that shot alone.
class QEC_API decoder : virtual public placed_block {
public:
    using sptr = std::shared_ptr<decoder>;

    static sptr make(const model& model, const decoder_options& options = {});

    /// What was chosen: "relay_bp", "cuda:0", "half precision in shared memory".
    virtual std::string decoder_name() const = 0;
    virtual std::string method() const = 0;
};

} // namespace gr::qec
