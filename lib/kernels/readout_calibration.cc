// Calibrates a qubit's readout. A matched filter turns each measurement into a score, on which the
// two states' means lie 1 apart. The log odds of the states are then fitted against the
// score by isotonic regression, with the pool-adjacent-violators algorithm. That assumes only that
// a higher score never favours the ground state, so it follows the tails that decay and leakage
// leave, which a fit of two Gaussians would take for near certainty.

#include "kernels/readout_calibration.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec::kernels {
namespace {

using iq_samples = std::span<const std::complex<float>>;

/// Returns the mean of each sample over the measurements of one state, after checking them.
std::vector<std::complex<double>> mean_response(iq_samples samples, size_t num_samples,
                                                const std::string& name) {
    if (samples.empty() || samples.size() % num_samples != 0)
        throw std::invalid_argument(
            fmt::format("{} has {} samples, which are not one or more measurements of {} samples",
                        name, samples.size(), num_samples));
    const double share = static_cast<double>(num_samples) / static_cast<double>(samples.size());
    std::vector<std::complex<double>> means(num_samples);
    for (size_t at = 0; at < samples.size(); ++at) {
        if (!std::isfinite(samples[at].real()) || !std::isfinite(samples[at].imag()))
            throw std::invalid_argument(name + " has a sample that is not finite");
        means[at % num_samples] += share * std::complex<double>(samples[at]);
    }
    return means;
}

/// Returns the scores of one state's measurements.
std::vector<double> scores_of(iq_samples samples, const std::vector<std::complex<float>>& weights) {
    std::vector<double> scores(samples.size() / weights.size());
    for (size_t at = 0; at < samples.size(); ++at)
        scores[at / weights.size()] +=
            std::real(samples[at] * std::conj(weights[at % weights.size()]));
    return scores;
}

/// Measurements with neighbouring scores, which the regression gives the same odds. The
/// measurements of each state weigh 1 in all, so that the odds are a ratio of likelihoods.
struct score_pool {
    /// The weighted mean of the measurements' scores.
    double score;
    double ground_weight;
    double excited_weight;

    double weight() const { return ground_weight + excited_weight; }
    double log_odds() const { return std::log(excited_weight / ground_weight); }
    bool favours_ground_over(const score_pool& next) const {
        return excited_weight * next.ground_weight < next.excited_weight * ground_weight;
    }
    void absorb(const score_pool& other) {
        score += (other.score - score) * other.weight() / (weight() + other.weight());
        ground_weight += other.ground_weight;
        excited_weight += other.excited_weight;
    }
};

/// Returns pools whose scores and odds both rise. Each has measurements of both states.
std::vector<score_pool> isotonic_pools(const std::vector<double>& ground,
                                       const std::vector<double>& excited) {
    const double ground_weight = 1 / static_cast<double>(ground.size() + 1);
    const double excited_weight = 1 / static_cast<double>(excited.size() + 1);
    std::vector<score_pool> points;
    points.reserve(ground.size() + excited.size() + 2);
    for (const double score : ground)
        points.push_back({score, ground_weight, 0});
    for (const double score : excited)
        points.push_back({score, 0, excited_weight});
    // One more measurement of the wrong state at each end keeps every reading short of certainty.
    const auto [lowest, highest] = std::ranges::minmax(points, {}, &score_pool::score);
    points.push_back({lowest.score, 0, excited_weight});
    points.push_back({highest.score, ground_weight, 0});
    // Among equal scores the excited state comes first, so that they all end in one pool.
    std::ranges::sort(points, {}, [](const score_pool& point) {
        return std::pair(point.score, point.ground_weight);
    });

    std::vector<score_pool> pools;
    for (score_pool pool : points) {
        for (; !pools.empty() && !pools.back().favours_ground_over(pool); pools.pop_back())
            pool.absorb(pools.back());
        pools.push_back(pool);
    }
    return pools;
}

/// Tabulates the log odds, which are taken as linear between the pools, and constant beyond them.
/// The first pool must favour the ground state, and the last the excited state.
score_table tabulate(const std::vector<score_pool>& pools) {
    const auto above =
        std::ranges::find_if(pools, [](const score_pool& pool) { return pool.log_odds() > 0; });
    const score_pool& below = above[-1];
    const double threshold = std::lerp(below.score, above->score,
                                       below.log_odds() / (below.log_odds() - above->log_odds()));
    const double bin_width = (pools.back().score - pools.front().score) / score_table::num_bins;
    score_table table{static_cast<float>(threshold), static_cast<float>(pools.front().score),
                      static_cast<float>(1 / bin_width)};
    auto left = pools.begin();
    for (uint32_t bin = 0; bin < score_table::num_bins; ++bin) {
        const double score = pools.front().score + (bin + 0.5) * bin_width;
        while (left[1].score < score)
            ++left;
        const double log_odds = std::lerp(left->log_odds(), left[1].log_odds(),
                                          (score - left->score) / (left[1].score - left->score));
        table.reliabilities[bin] = static_cast<uint8_t>(
            std::min(255.0, std::round(std::abs(log_odds) * reliability_steps_per_nat)));
    }
    return table;
}

} // namespace

qubit_calibration calibrate_readout(iq_samples ground, iq_samples excited, size_t num_samples,
                                    const std::string& name) {
    const auto ground_means = mean_response(ground, num_samples, "the ground state of " + name);
    const auto excited_means = mean_response(excited, num_samples, "the excited state of " + name);
    const auto look_alike = [&] {
        return std::invalid_argument(fmt::format(
            "the two states of {} cannot be told apart: they look alike, or have too few "
            "measurements",
            name));
    };
    double squared_distance = 0;
    for (size_t at = 0; at < num_samples; ++at)
        squared_distance += std::norm(excited_means[at] - ground_means[at]);
    qubit_calibration result{};
    for (size_t at = 0; at < num_samples; ++at)
        result.weights.emplace_back((excited_means[at] - ground_means[at]) / squared_distance);

    const std::vector<double> ground_scores = scores_of(ground, result.weights);
    const std::vector<double> excited_scores = scores_of(excited, result.weights);
    const auto is_finite = [](double score) { return std::isfinite(score); };
    if (!std::ranges::all_of(ground_scores, is_finite) ||
        !std::ranges::all_of(excited_scores, is_finite))
        throw look_alike();
    const std::vector<score_pool> pools = isotonic_pools(ground_scores, excited_scores);
    if (pools.front().log_odds() >= 0 || pools.back().log_odds() <= 0)
        throw look_alike();
    result.table = tabulate(pools);

    const auto fraction_read_as_one = [&](const std::vector<double>& scores) {
        const auto is_one = [&](double score) { return score > result.table.threshold; };
        return static_cast<double>(std::ranges::count_if(scores, is_one)) /
               static_cast<double>(scores.size());
    };
    result.misread_rate =
        (fraction_read_as_one(ground_scores) + 1 - fraction_read_as_one(excited_scores)) / 2;
    return result;
}

} // namespace gr::qec::kernels
