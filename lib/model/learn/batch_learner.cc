// Implements batch_learner, which passes shots through a staging buffer to a parity_counter.

#include "model/learn/batch_learner.h"

#include <fmt/format.h>

namespace gr::qec {

batch_learner::batch_learner(const model& priors, gpu::device& device, bool searches_pairs)
    : d_estimator(priors, searches_pairs), d_shot_bytes(priors.detector_bytes()),
      d_counter(device, d_estimator.sets(), priors.num_detectors()),
      d_staging(device.allocate(d_counter.max_shots() * d_shot_bytes)),
      d_queue(device.make_queue()) {}

batch_learner::~batch_learner() {
    try {
        d_queue->finish();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): nobody wants the counts now.
    }
}

void batch_learner::add(std::span<const uint8_t> shots) {
    if (shots.size() % d_shot_bytes != 0)
        throw std::invalid_argument(
            fmt::format("{} bytes are not whole shots of {} bytes", shots.size(), d_shot_bytes));
    while (!shots.empty()) {
        const size_t count = std::min(shots.size() / d_shot_bytes, d_counter.max_shots());
        d_queue->copy(d_staging.get(), shots.data(), count * d_shot_bytes);
        const gpu::event_ptr copied = d_queue->record();
        d_counter.enqueue(*d_queue, d_staging.get(), count);
        // The caller may reuse its memory once the copy has finished. The counting goes on.
        copied->wait();
        d_num_shots += count;
        shots = shots.subspan(count * d_shot_bytes);
    }
}

/// Waits for the counts, and returns the mean sign of each counted set's parity.
parity_moments batch_learner::moments() const {
    if (d_num_shots == 0)
        throw std::invalid_argument("there are no shots to learn from");
    parity_moments moments{.num_shots = static_cast<double>(d_num_shots)};
    for (const uint64_t count : d_counter.odd_counts(*d_queue))
        moments.means.push_back(1 - 2 * static_cast<double>(count) / moments.num_shots);
    return moments;
}

/// Returns the model's errors as they were written, with the learned probabilities.
saved_model batch_learner::learned() const {
    saved_model result = d_estimator.priors();
    result.probabilities = d_estimator.probabilities(moments());
    return result;
}

} // namespace gr::qec
