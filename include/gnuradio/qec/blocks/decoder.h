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

/// Decodes shots, in order. On a mesh, each member gets shots by its speed. A shot's result depends
/// on the model, the parameters and that shot alone.
class QEC_API decoder : virtual public placed_block {
public:
    using sptr = std::shared_ptr<decoder>;

    static sptr make(const model& model, const decoder_options& options = {});

    /// What was chosen, such as "relay_bp" and "half precision in shared memory".
    virtual std::string decoder_name() const = 0;
    virtual std::string method() const = 0;

    /// The shots that each member has been given in this run. One device is one member.
    virtual std::vector<uint64_t> shots_by_member() const = 0;
    /// Those that `matching` has left to PyMatching, since the block was made.
    virtual uint64_t shots_sent_to_cpu() const = 0;
};

} // namespace gr::qec
