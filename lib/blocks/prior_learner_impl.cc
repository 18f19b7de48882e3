// Implements the prior_learner block. The device counts the parities of one period of shots. The
// host then folds those counts into exponentially weighted totals, and estimates priors from them.

#include "blocks/file_claims.h"
#include "blocks/ports.h"
#include "model/dem/model_data.h"
#include "model/learn/parity_counter.h"
#include "model/learn/prior_estimator.h"
#include "stream/block_lifecycle.h"

#include <gnuradio/qec/blocks/prior_learner.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <cmath>

namespace gr::qec {
namespace {

/// Counts parities of detectors on the device, and publishes new estimates of the priors after each
/// period of shots.
class prior_learner_impl final : public prior_learner, public gpu_sync_block {
public:
    prior_learner_impl(const model& model, const prior_learner_options& options)
        : gr::block("prior_learner", ports_of(model.detector_bytes()), no_ports()),
          gpu_sync_block(options.stream), d_source_file(model_data::of(model).origin),
          d_period(options.update_shots),
          d_retention(options.forgetting_shots == 0
                          ? 1
                          : std::exp(-static_cast<double>(d_period) /
                                     static_cast<double>(options.forgetting_shots))),
          d_estimator(model, /*searches_pairs=*/false),
          d_counter(where(), d_estimator.sets(), model.num_detectors()),
          d_priors(d_estimator.priors().probabilities) {
        message_port_register_out(d_port);
    }

    std::vector<double> priors() const override {
        const std::lock_guard lock(d_mutex);
        return d_priors;
    }

private:
    /// The sums over the finished periods of this run, in which each shot has its present weight.
    struct weighted_totals {
        /// For each of the estimator's sets, the weight of the shots in which its parity was odd.
        std::vector<double> odd_weights;
        double weight = 0;
        /// The sum of the squares of the shots' weights.
        double squared_weight = 0;
    };

    void acquire() override { claim_file(*this, d_source_file); }

    void begin() override {
        if (stream::has_resumed(*this))
            return;
        d_counter.enqueue_reset(queue());
        d_totals = {std::vector<double>(d_estimator.sets().size())};
        d_num_shots = 0;
    }

    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        const uint64_t num_left = d_period - d_num_shots % d_period;
        const auto count =
            std::min<uint64_t>({static_cast<uint64_t>(num_items), num_left, d_counter.max_shots()});
        // Only this wait, for the input, can be long. A stop ends it before anything is counted.
        if (count == num_left && !finish_queue())
            return 0;
        d_counter.enqueue(queue(), static_cast<const uint8_t*>(inputs[0]), count);
        d_num_shots += count;
        if (count == num_left)
            publish(d_estimator.probabilities(finish_period()));
        return static_cast<int>(count);
    }

    /// Moves the period's counts into the totals, and returns the moments that those give: the mean
    /// of (-1)^parity for each set of detectors.
    parity_moments finish_period() {
        const std::vector<uint64_t> counts = d_counter.odd_counts(queue());
        d_counter.enqueue_reset(queue());
        auto& [odd_weights, weight, squared_weight] = d_totals;
        weight = d_retention * weight + static_cast<double>(d_period);
        squared_weight = d_retention * d_retention * squared_weight + static_cast<double>(d_period);
        parity_moments moments{.num_shots = weight * weight / squared_weight};
        for (size_t set = 0; set < counts.size(); ++set) {
            odd_weights[set] = d_retention * odd_weights[set] + static_cast<double>(counts[set]);
            moments.means.push_back(1 - 2 * odd_weights[set] / weight);
        }
        return moments;
    }

    /// Keeps the probabilities as the latest priors, and sends them on the message port "priors".
    void publish(const std::vector<double>& probabilities) {
        {
            const std::lock_guard lock(d_mutex);
            d_priors = probabilities;
        }
        const pmt::pmt_t metadata =
            pmt::dict_add(pmt::make_dict(), pmt::mp("num_shots"), pmt::from_uint64(d_num_shots));
        message_port_pub(
            d_port, pmt::cons(metadata, pmt::init_f64vector(probabilities.size(), probabilities)));
    }

    const pmt::pmt_t d_port = pmt::mp("priors");
    /// The model's file, which no sink of the flowgraph may overwrite.
    std::optional<file_identity> d_source_file;
    /// The number of shots between two messages.
    const uint64_t d_period;
    /// Each period multiplies the weights of all earlier shots by this factor.
    const double d_retention;
    const prior_estimator d_estimator;
    /// The parity counts of the unfinished period.
    parity_counter d_counter;
    weighted_totals d_totals;
    /// The number of shots that have been counted in this run.
    uint64_t d_num_shots = 0;
    /// Guards d_priors, which any thread may read while the flowgraph runs.
    mutable std::mutex d_mutex;
    std::vector<double> d_priors;
};

} // namespace

prior_learner::sptr prior_learner::make(const model& model, const prior_learner_options& options) {
    if (options.update_shots == 0)
        throw std::invalid_argument("update_shots must be at least 1");
    return gnuradio::make_block_sptr<prior_learner_impl>(model, options);
}

} // namespace gr::qec
