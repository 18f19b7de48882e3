#include "model/sample/error_sampler.h"

#include "model/dem/error_model.h"
#include "util/thread_pool.h"

#include <boost/math/special_functions/gamma.hpp>

#include <cmath>

namespace gr::qec {
namespace {

constexpr double likely_from = 0.25;
constexpr double mean_per_portion = 2;

/// A random word is below this with the given probability.
uint64_t threshold(double probability) {
    return probability >= 1 ? UINT64_MAX : static_cast<uint64_t>(std::ldexp(probability, 64));
}

std::vector<uint64_t> poisson_tail(double mean) {
    std::vector<uint64_t> more_than;
    do
        more_than.push_back(
            threshold(boost::math::gamma_p(static_cast<double>(more_than.size() + 1), mean)));
    while (more_than.back() != 0);
    return more_than;
}

/// Vose's construction. `shares` average 1.
std::vector<alias_column> alias_table(const std::vector<uint32_t>& errors,
                                      std::vector<double> shares) {
    std::vector<alias_column> columns;
    std::vector<uint32_t> light;
    std::vector<uint32_t> heavy;
    for (uint32_t index = 0; index < errors.size(); ++index) {
        columns.push_back({UINT64_MAX, errors[index], errors[index]});
        (shares[index] < 1 ? light : heavy).push_back(index);
    }
    while (!light.empty() && !heavy.empty()) {
        const uint32_t filled = light.back();
        const uint32_t donor = heavy.back();
        light.pop_back();
        columns[filled].own_below = threshold(shares[filled]);
        columns[filled].other = errors[donor];
        shares[donor] = (shares[donor] + shares[filled]) - 1;
        if (shares[donor] < 1) {
            heavy.pop_back();
            light.push_back(donor);
        }
    }
    return columns;
}

} // namespace

error_sampler::error_sampler(gpu::device& device, const error_model& model)
    : d_tasks_per_batch(device.is_cuda() ? 1 << 24 : 1 << 18), d_tables(device) {
    std::vector<likely_error> likely;
    std::vector<uint32_t> rare;
    std::vector<double> means;
    double total_mean = 0;
    for (uint32_t error = 0; error < model.errors.size(); ++error) {
        const double p = model.errors.probabilities[error];
        if (p >= likely_from) {
            likely.push_back({threshold(p), error});
        } else {
            rare.push_back(error);
            total_mean += means.emplace_back(-std::log1p(-2 * p) / 2);
        }
    }
    for (double& mean : means)
        mean = mean / total_mean * static_cast<double>(means.size());
    const double num_portions = std::max(1.0, std::ceil(total_mean / mean_per_portion));

    util::csr_matrix effects = model.errors.effects;
    effects.push_back(model.deterministic_flips);
    d_view = {.effects = d_tables.upload(effects),
              .certain_effect = static_cast<uint32_t>(model.errors.size()),
              .num_detectors = model.num_detectors,
              .detector_bytes = static_cast<uint32_t>(util::item_bytes(model.num_detectors)),
              .observable_bytes = static_cast<uint32_t>(util::item_bytes(model.num_observables)),
              .num_portions = static_cast<uint32_t>(num_portions),
              .more_than = d_tables.upload(poisson_tail(total_mean / num_portions)),
              .columns = d_tables.upload(alias_table(rare, std::move(means))),
              .num_columns = static_cast<uint32_t>(rare.size()),
              .likely = d_tables.upload(likely),
              .num_likely = static_cast<uint32_t>(likely.size())};
}

void error_sampler::enqueue(gpu::queue& queue, const sample_batch& batch) const {
    queue.fill(batch.detectors, 0, batch.num_shots * d_view.detector_bytes);
    if (batch.observables != nullptr)
        queue.fill(batch.observables, 0, batch.num_shots * d_view.observable_bytes);
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch_error_sampler(queue, d_view, batch);
    queue.run([model = d_view, batch] {
        constexpr size_t tasks_worth_a_thread = 4096;
        util::parallel_for(batch.num_shots,
                           util::ceil_div<size_t>(tasks_worth_a_thread, model.num_tasks()),
                           util::num_cores(), [&](size_t, size_t shot) {
                               for (uint32_t task = 0; task < model.num_tasks(); ++task)
                                   sample_task(model, batch, shot, task);
                           });
    });
}

} // namespace gr::qec
