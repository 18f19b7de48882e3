#pragma once

// A decoder whose model's probabilities can be replaced while it runs.

#include "decode/run/multi_device_decoder.h"

#include <mutex>

namespace gr::qec::decode {

/// Holds the decoder for the latest priors. Any thread may call any of its functions. A plan never
/// changes, so batches that are in flight keep the one that they began with.
class replannable_decoder {
public:
    /// `planned` is for that model, with those varying errors.
    replannable_decoder(model source, std::vector<uint32_t> varying, multi_device_decoder planned);

    std::shared_ptr<const multi_device_decoder> latest() const;

    /// Plans the decoder for a probability of each error as written, unless only varying errors
    /// have changed. Throws std::invalid_argument, and changes nothing, for priors that are bad or
    /// that give a model which the decoder cannot take.
    void set_priors(const std::vector<double>& priors);
    /// Checks the priors, and keeps them for apply_waiting_priors() in place of any earlier ones.
    void set_priors_later(std::vector<double> priors);
    /// Calls set_priors() if there are priors waiting.
    void apply_waiting_priors();

private:
    const model d_source;
    const std::vector<uint32_t> d_varying;

    /// It is held for the whole of set_priors(), and guards `d_priors`.
    std::mutex d_planning_mutex;
    /// The priors of the last call, if there has been one.
    std::optional<std::vector<double>> d_priors;

    /// It guards the members below, and is never held for long.
    mutable std::mutex d_mutex;
    std::shared_ptr<const multi_device_decoder> d_latest;
    std::optional<std::vector<double>> d_waiting;
};

} // namespace gr::qec::decode
