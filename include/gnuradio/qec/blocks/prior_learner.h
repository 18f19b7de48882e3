/// \file
/// \brief The prior_learner block, which learns a model's priors as shots stream past.

#pragma once

#include <gnuradio/qec/model/model.h>
#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec {

/// \brief The options of prior_learner::make().
struct prior_learner_options {
    /// The block sends new priors after every this many shots.
    uint64_t update_shots = 100'000;
    /// The forgetting time: a shot's weight falls by a factor of e over this many later shots. With
    /// 0, nothing is forgotten.
    uint64_t forgetting_shots = 1'000'000;
    /// The device that counts the shots, and the size of the stream buffers.
    stream_options stream;
};

/*!
 * \brief Learns the probabilities of a model's errors from detection events, and follows their
 * drift.
 *
 * The messages depend on the shots alone, and not on the device or on batching. The stream waits
 * while the host makes each estimate.
 *
 * \li Input: the detectors, packed as in Stim's b8 format.
 * \li Message output "priors": a PDU, as the decoder block's port of that name takes it. Its
 *     f64vector has a probability for each of the model's errors as written, and its metadata has
 *     the number of shots so far under "num_shots".
 */
class QEC_API prior_learner : virtual public placed_block {
public:
    using sptr = std::shared_ptr<prior_learner>;

    /*!
     * \brief Makes the block.
     *
     * \param model The errors, and the priors on which the estimates lean where data is thin.
     * \param options How often the block sends priors, how fast it forgets, and where it runs.
     * \throws std::invalid_argument if `update_shots` is 0, or the model has nothing to learn.
     */
    static sptr make(const model& model, const prior_learner_options& options = {});

    /*!
     * \brief Returns the probabilities that were sent last, or the model's if none have been. It is
     * safe to call while the flowgraph runs.
     */
    virtual std::vector<double> priors() const = 0;
};

} // namespace gr::qec
