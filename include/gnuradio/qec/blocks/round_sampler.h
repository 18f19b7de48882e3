#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/model/round_options.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

struct round_sampler_options {
    round_options rounds;
    /// 0 is no limit.
    uint64_t num_shots = 0;
    std::optional<uint64_t> seed;
    stream_options stream;
};

/// Samples a model's errors a round at a time, for window_decoder. Its optional second output has
/// the observables that the shot's errors have flipped so far, for each round and patch.
class QEC_API round_sampler : virtual public placed_block {
public:
    using sptr = std::shared_ptr<round_sampler>;

    static sptr make(const model& model, const round_sampler_options& options = {});

    virtual uint64_t seed() const = 0;
    /// The rounds of a shot, or 0 if it is endless.
    virtual uint64_t shot_rounds() const = 0;
};

} // namespace gr::qec
