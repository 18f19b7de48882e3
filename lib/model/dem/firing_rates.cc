// Tests whether the firing rates of some shots can be those of an error model.
//
// No model of real hardware is exact, and enough shots would expose any small difference. So each
// detector has a band of tolerated rates around the model's, and shots are a misfit only if they
// lie outside the bands by more than chance explains. There are two tests:
//
// - The mean rate of all detectors, which shows noise of the wrong strength even in a few shots.
//   Detectors are correlated, but no independent error flips more than k of them. Chernoff's bound
//   therefore holds for n outcomes as it would for n / k independent ones (Gavinsky, Lovett, Saks
//   and Srinivasan, "A tail bound for read-k families of functions", arXiv:1205.1478).
// - The rate of each detector, which shows a wrong pattern with the right mean. One detector's
//   count is binomial, so Chernoff's bound applies. Markov's inequality then bounds the chance that
//   a given fraction of the detectors fail, however they are correlated.

#include "model/dem/firing_rates.h"

#include "model/dem/model_data.h"
#include "util/set_bits.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

namespace gr::qec {
namespace {

/// The odds that a detector fires may differ from the model's by this factor, either way.
constexpr double tolerated_odds_ratio = 2;
/// Shots whose true rates are all tolerated fail each test with at most this probability.
constexpr double false_alarm_probability = 1e-9;
/// A misfit needs at least this fraction of the detectors, since a real chip has a few bad qubits.
constexpr double min_misfit_fraction = 0.1;

/// Returns the rate whose odds are `ratio` times those of `rate`.
double with_odds_ratio(double rate, double ratio) {
    return ratio * rate / (1 - rate + ratio * rate);
}

/// The tolerated rates.
struct rate_band {
    double low = 0;
    double high = 0;

    static rate_band around(double rate) {
        return {with_odds_ratio(rate, 1 / tolerated_odds_ratio),
                with_odds_ratio(rate, tolerated_odds_ratio)};
    }

    /// Returns the relative entropy of an observed rate from the nearest tolerated one, which may
    /// be infinite. By Chernoff's bound, the mean of n independent outcomes strays as far to one
    /// side with a probability of at most exp(-n * divergence).
    double divergence_of(double observed) const {
        const double nearest = std::min(std::max(observed, low), high);
        const auto term = [](double p, double q) { return p > 0 ? p * std::log(p / q) : 0; };
        return nearest == observed ? 0 : term(observed, nearest) + term(1 - observed, 1 - nearest);
    }
};

/// Returns, for each bit of an item, the number of shots in which it is set.
std::vector<uint32_t> count_set_bits(std::span<const uint8_t> shots, size_t shot_bytes) {
    std::vector<uint32_t> counts(8 * shot_bytes);
    for (; shots.size() >= shot_bytes; shots = shots.subspan(shot_bytes))
        util::for_each_set_bit(shots.first(shot_bytes), [&](size_t bit) { ++counts[bit]; });
    return counts;
}

std::string as_percentage(double rate) { return fmt::format("{:.3g}%", 100 * rate); }

} // namespace

firing_rate_check::firing_rate_check(const model& source, const std::optional<std::string>& basis)
    : d_shot_bytes(source.detector_bytes()) {
    const model_data& data = model_data::of(source);
    const basis_model reduced = basis ? data.one_basis(*basis) : basis_model{};
    const error_model& dem = basis ? reduced.model : data.get_error_model();
    d_detectors = reduced.kept_detectors;
    if (!basis) {
        d_detectors.resize(dem.num_detectors);
        std::iota(d_detectors.begin(), d_detectors.end(), 0);
    }
    d_rates.resize(dem.num_detectors);
    for (const uint32_t detector : dem.detectors_of(dem.deterministic_flips))
        d_rates[detector] = 1;
    for (size_t error = 0; error < dem.errors.size(); ++error) {
        const auto detectors = dem.detectors_of(dem.errors.effects[error]);
        d_max_degree = std::max(d_max_degree, detectors.size());
        for (const uint32_t detector : detectors)
            d_rates[detector] = xor_probability(d_rates[detector], dem.errors.probabilities[error]);
    }
}

/// Returns a phrase with the observed and the expected rates if the shots do not fit the model, and
/// otherwise nothing.
std::optional<std::string> firing_rate_check::misfit(std::span<const uint8_t> shots) const {
    const size_t count = shots.size() / d_shot_bytes;
    if (count == 0 || d_rates.empty())
        return std::nullopt;
    const auto num_shots = static_cast<double>(count);
    const auto num_detectors = static_cast<double>(d_rates.size());
    const std::vector<uint32_t> times_fired = count_set_bits(shots, d_shot_bytes);
    const auto observed_rate = [&](size_t at) { return times_fired[d_detectors[at]] / num_shots; };

    // The factors of 2 allow for the two sides of a band.
    const double mean_threshold = std::log(2 / false_alarm_probability);
    const double detector_threshold = mean_threshold - std::log(min_misfit_fraction);
    rate_band band_sum;
    double observed_sum = 0;
    size_t num_misfits = 0;
    size_t worst = 0;
    double worst_divergence = 0;
    for (size_t at = 0; at < d_rates.size(); ++at) {
        const rate_band band = rate_band::around(d_rates[at]);
        band_sum = {band_sum.low + band.low, band_sum.high + band.high};
        observed_sum += observed_rate(at);
        const double divergence = band.divergence_of(observed_rate(at));
        num_misfits += num_shots * divergence > detector_threshold ? 1 : 0;
        if (divergence > worst_divergence) {
            worst = at;
            worst_divergence = divergence;
        }
    }

    const rate_band mean_band{band_sum.low / num_detectors, band_sum.high / num_detectors};
    const double observed_mean = observed_sum / num_detectors;
    const double num_independent = num_shots * num_detectors / static_cast<double>(d_max_degree);
    const bool is_mean_wrong =
        num_independent * mean_band.divergence_of(observed_mean) > mean_threshold;
    if (!is_mean_wrong && static_cast<double>(num_misfits) < min_misfit_fraction * num_detectors)
        return std::nullopt;

    std::string phrase =
        fmt::format("the mean firing rate of the detectors is {}, and the model expects {}",
                    as_percentage(observed_mean),
                    as_percentage(std::reduce(d_rates.begin(), d_rates.end()) / num_detectors));
    if (!is_mean_wrong)
        phrase += fmt::format("; {} of {} detectors are far from their own rates, such as D{} with "
                              "{} where {} is expected",
                              num_misfits, d_rates.size(), d_detectors[worst],
                              as_percentage(observed_rate(worst)), as_percentage(d_rates[worst]));
    return phrase;
}

} // namespace gr::qec
