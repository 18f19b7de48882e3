// Learns a model's priors from shots in host memory, all of which count equally. It serves
// `qec.learn_priors` and `gr-qec learn`.

#pragma once

#include "model/learn/parity_counter.h"
#include "model/learn/prior_estimator.h"

#include <span>

namespace gr::qec {

/// Takes any number of shots in constant memory. One thread at a time may use it.
class QEC_API batch_learner {
public:
    /// With `searches_pairs`, it also looks for correlations that the model lacks. Throws
    /// std::invalid_argument if no error can be learned, or if there is too little memory.
    batch_learner(const model& priors, gpu::device& device, bool searches_pairs);
    /// Waits for the counting that is under way.
    ~batch_learner();

    const prior_estimator& estimator() const { return d_estimator; }

    /// Copies packed stream items to the device, and starts to count them. Throws
    /// std::invalid_argument if the last one is not whole.
    void add(std::span<const uint8_t> shots);
    uint64_t num_shots() const { return d_num_shots; }

    /// Waits for the counts. Throws std::invalid_argument if no shot has been added.
    parity_moments moments() const;
    /// Returns the model's errors as they were written, with the learned probabilities. Throws what
    /// moments() does.
    saved_model learned() const;

private:
    prior_estimator d_estimator;
    size_t d_shot_bytes;
    parity_counter d_counter;
    /// Device memory for as many shots as the counter takes at once.
    gpu::memory d_staging;
    std::unique_ptr<gpu::queue> d_queue;
    uint64_t d_num_shots = 0;
};

} // namespace gr::qec
