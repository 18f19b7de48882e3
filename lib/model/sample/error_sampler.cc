// Builds the tables with which shots are sampled from an error model, and has the host's loop.
//
// A rare error of probability p happens when a Poisson count of mean -ln(1 - 2p) / 2 is odd. A shot
// draws the sum of those counts, and picks that many errors from an alias table. Likely errors are
// drawn one by one. All probabilities are stored as thresholds for random 64-bit words.

#include "model/sample/error_sampler.h"

#include "model/dem/error_model.h"
#include "model/sample/circuit_noise.h"
#include "util/thread_pool.h"

#include <boost/math/special_functions/gamma.hpp>

#include <cmath>

namespace gr::qec {
namespace {

/// An error with at least this probability is drawn by itself. Its Poisson mean grows without bound
/// as p nears 0.5.
constexpr double min_likely_probability = 0.25;
/// A shot's Poisson count is split among tasks, so that each draws at most this many errors on
/// average.
constexpr double max_mean_per_task = 2;

/// Returns the value that a random 64-bit word is below with that probability.
uint64_t threshold(double probability) {
    return probability >= 1 ? UINT64_MAX : static_cast<uint64_t>(std::ldexp(probability, 64));
}

/// Returns, for each k, the threshold for a Poisson count of that mean to exceed k. The list ends
/// with the first threshold that is 0.
std::vector<uint64_t> poisson_tail(double mean) {
    std::vector<uint64_t> tail;
    do
        tail.push_back(threshold(boost::math::gamma_p(static_cast<double>(tail.size() + 1), mean)));
    while (tail.back() != 0);
    return tail;
}

/// Returns an alias table that picks `errors[i]` in proportion to `weights[i]`. The weights must
/// average 1. This is the construction of Vose, "A linear algorithm for generating random numbers
/// with a given distribution" (1991).
std::vector<alias_column> alias_table(const std::vector<uint32_t>& errors,
                                      std::vector<double> weights) {
    std::vector<alias_column> columns;
    std::vector<uint32_t> light;
    std::vector<uint32_t> heavy;
    for (uint32_t index = 0; index < errors.size(); ++index) {
        columns.push_back({UINT64_MAX, errors[index], errors[index]});
        (weights[index] < 1 ? light : heavy).push_back(index);
    }
    while (!light.empty() && !heavy.empty()) {
        const uint32_t filled = light.back();
        const uint32_t donor = heavy.back();
        light.pop_back();
        columns[filled].threshold = threshold(weights[filled]);
        columns[filled].alias = errors[donor];
        weights[donor] = (weights[donor] + weights[filled]) - 1;
        if (weights[donor] < 1) {
            heavy.pop_back();
            light.push_back(donor);
        }
    }
    return columns;
}

/// The disjoint channels, cut into runs that are each one task.
struct channel_runs {
    /// Outcome i gets the effect `first_effect + i`.
    channel_runs(const disjoint_channels& channels, uint32_t first_effect) {
        double survival = 1;
        for (const uint32_t end : channels.ends) {
            const double before = survival;
            for (uint32_t outcome = outcomes.size(); outcome < end; ++outcome) {
                survival = std::max(0.0, survival - before * channels.probabilities[outcome]);
                outcomes.push_back({threshold(survival), first_effect + outcome, end});
            }
            if (survival < std::exp(-max_mean_per_task) || end == channels.ends.back()) {
                first_outcomes.push_back(end);
                survival = 1;
            }
        }
    }

    std::vector<channel_outcome> outcomes;
    std::vector<uint32_t> first_outcomes{0};
};

} // namespace

error_sampler::error_sampler(gpu::device& device, const error_model& model)
    : error_sampler(device, model, {}) {}

error_sampler::error_sampler(gpu::device& device, const error_model& model,
                             const disjoint_channels& channels)
    : d_tasks_per_batch(device.is_cuda() ? 1 << 24 : 1 << 18), d_arena(device) {
    std::vector<likely_error> likely;
    std::vector<uint32_t> rare;
    std::vector<double> means;
    double total_mean = 0;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        const double p = model.errors.probabilities[error];
        if (p >= min_likely_probability) {
            likely.push_back({threshold(p), error});
        } else {
            rare.push_back(error);
            total_mean += means.emplace_back(-std::log1p(-2 * p) / 2);
        }
    }
    for (double& mean : means)
        mean = mean / total_mean * static_cast<double>(means.size());
    const double num_poisson_tasks = std::max(1.0, std::ceil(total_mean / max_mean_per_task));

    util::csr_matrix effects = model.errors.effects;
    effects.push_back(model.deterministic_flips);
    const channel_runs runs(channels, effects.size());
    for (size_t outcome = 0; outcome < channels.effects.size(); ++outcome)
        effects.push_back(channels.effects[outcome]);
    d_view = {.effects = d_arena.upload(effects),
              .deterministic_effect = static_cast<uint32_t>(model.errors.size()),
              .num_detectors = model.num_detectors,
              .detector_bytes = static_cast<uint32_t>(util::item_bytes(model.num_detectors)),
              .observable_bytes = static_cast<uint32_t>(util::item_bytes(model.num_observables)),
              .num_poisson_tasks = static_cast<uint32_t>(num_poisson_tasks),
              .poisson_tail = d_arena.upload(poisson_tail(total_mean / num_poisson_tasks)),
              .columns = d_arena.upload(alias_table(rare, std::move(means))),
              .num_columns = static_cast<uint32_t>(rare.size()),
              .likely = d_arena.upload(likely),
              .num_likely = static_cast<uint32_t>(likely.size()),
              .outcomes = d_arena.upload(runs.outcomes),
              .first_outcomes = d_arena.upload(runs.first_outcomes),
              .num_channel_runs = static_cast<uint32_t>(runs.first_outcomes.size() - 1)};
}

void error_sampler::enqueue(gpu::queue& queue, const sample_batch& batch) const {
    queue.fill(batch.detectors, 0, batch.num_shots * d_view.detector_bytes);
    if (batch.observables != nullptr)
        queue.fill(batch.observables, 0, batch.num_shots * d_view.observable_bytes);
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch_error_sampler(queue, d_view, batch);
    queue.run([model = d_view, batch] {
        constexpr size_t min_tasks_per_thread = 4096;
        util::parallel_for(batch.num_shots,
                           util::ceil_div<size_t>(min_tasks_per_thread, model.num_tasks()),
                           util::num_cores(), [&](size_t, size_t shot) {
                               for (uint32_t task = 0; task < model.num_tasks(); ++task)
                                   sample_task(model, batch, shot, task);
                           });
    });
}

} // namespace gr::qec
