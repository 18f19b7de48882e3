// Improves noisy measurements of error rates, each given as a ratio to its prior, by empirical
// Bayes shrinkage. A pool is a set of equivalent errors, such as one error in each round. A true
// ratio is taken as the sum of three normal terms: one near 1 that all errors share, one for its
// pool, and one of its own. The spreads of the last two are those under which the measurements are
// likeliest. So pooling is strong where the rounds are alike, and vanishes where the data show that
// they are not.

#include "model/learn/shrinkage.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace gr::qec {
namespace {

/// The prior variance of the term that all errors share.
constexpr double shared_variance = 0.25;
/// The variances that are tried for the other terms rise from this one, by a factor of 2.
constexpr double min_variance = 1.0 / 1024;
constexpr int num_variances = 24;
/// Where counts are few, each doubling of a variance must lower the deviance by this much. So the
/// priors stay unless the shots show that they are wrong.
constexpr double cost_of_doubling = 0.5;

/// The weighted mean of normal measurements of one unknown.
struct weighted_mean {
    double weight = 0;
    double weighted_sum = 0;
    /// The sum of value^2 / variance.
    double weighted_squares = 0;
    /// The product of the variances is `product * exp(log_product)`. A logarithm is taken only when
    /// `product` nears the end of its range, since one for each measurement would be most of a fit.
    double product = 1;
    double log_product = 0;

    /// Adds one measurement, which is weighted by the inverse of its variance.
    void add(double value, double variance) {
        constexpr double max_product = 1e50;
        const double precision = 1 / variance;
        weight += precision;
        weighted_sum += value * precision;
        weighted_squares += value * value * precision;
        product *= variance;
        if (product > max_product || product < 1 / max_product)
            log_product += std::log(std::exchange(product, 1));
    }
    double mean() const { return weighted_sum / weight; }
    /// Returns -2 ln(likelihood) of the measurements' differences, up to a constant.
    double deviance() const {
        return weighted_squares - weighted_sum * mean() + log_product + std::log(product * weight);
    }
};

using pool_means = std::vector<weighted_mean>;

/// Numbers the pools from 0 without gaps, and returns how many there are.
size_t renumber_pools(std::vector<measured_ratio>& ratios) {
    std::map<size_t, size_t> numbers;
    for (measured_ratio& ratio : ratios)
        ratio.pool = numbers.try_emplace(ratio.pool, numbers.size()).first->second;
    return numbers.size();
}

/// Returns the weighted mean of each pool's ratios. `own_variance` is added to each ratio's
/// variance.
pool_means means_of_pools(const std::vector<measured_ratio>& ratios, size_t num_pools,
                          double own_variance) {
    pool_means means(num_pools);
    for (const measured_ratio& ratio : ratios)
        means[ratio.pool].add(ratio.value, ratio.variance + own_variance);
    return means;
}

/// Returns the estimate of the shared term, from its prior and from the pools.
weighted_mean shared_mean(const pool_means& pools, double pool_variance) {
    weighted_mean shared;
    shared.add(1, shared_variance);
    for (const weighted_mean& mean : pools)
        shared.add(mean.mean(), 1 / mean.weight + pool_variance);
    return shared;
}

/// Returns the factor by which a normal model overstates what the ratios say about their spread.
/// The square of a normal deviation has the variance 2, and that of a Poisson count 2 + 1 / its
/// mean.
double overstatement(const std::vector<measured_ratio>& ratios) {
    // A ratio bears on the spread in proportion to the square of its precision.
    const double min_noise = std::ranges::min(ratios, {}, &measured_ratio::variance).variance;
    double total = 0;
    double total_weight = 0;
    for (const measured_ratio& ratio : ratios) {
        const double weight = std::pow(min_noise / ratio.variance, 2);
        total += weight * (1 + 0.5 / ratio.count);
        total_weight += weight;
    }
    return total / total_weight;
}

/// Returns the posterior mean of a normal prior and a measurement. A rate is never negative, so the
/// result keeps at least half of the prior's contribution.
double posterior(double prior, double prior_variance, double value, double variance) {
    const double prior_share = variance / (variance + prior_variance);
    return std::max(prior_share * prior + (1 - prior_share) * value, prior_share * prior / 2);
}

} // namespace

std::vector<double> shrunk_ratios(std::vector<measured_ratio> ratios) {
    const size_t num_pools = renumber_pools(ratios);
    const double overstated = overstatement(ratios);
    const double step_cost = cost_of_doubling * (1 - 1 / overstated);
    double min_deviance = INFINITY;
    double own_variance = min_variance;
    double pool_variance = min_variance;
    for (int own_step = 0; own_step < num_variances; ++own_step) {
        const double own = std::ldexp(min_variance, own_step);
        const pool_means pools = means_of_pools(ratios, num_pools, own);
        double within_pools = 0;
        for (const weighted_mean& mean : pools)
            within_pools += mean.deviance();
        for (int pool_step = 0; pool_step < num_variances; ++pool_step) {
            const double between = std::ldexp(min_variance, pool_step);
            const double deviance =
                (within_pools + shared_mean(pools, between).deviance()) / overstated +
                step_cost * (own_step + pool_step);
            if (deviance < min_deviance) {
                min_deviance = deviance;
                own_variance = own;
                pool_variance = between;
            }
        }
    }

    const pool_means pools = means_of_pools(ratios, num_pools, own_variance);
    const weighted_mean all = shared_mean(pools, pool_variance);
    const double shared = std::max(all.mean(), 1 / (2 * shared_variance * all.weight));
    std::vector<double> result;
    for (const measured_ratio& ratio : ratios) {
        const weighted_mean& pool = pools[ratio.pool];
        const double pooled = posterior(shared, pool_variance, pool.mean(), 1 / pool.weight);
        result.push_back(posterior(pooled, own_variance, ratio.value, ratio.variance));
    }
    return result;
}

} // namespace gr::qec
