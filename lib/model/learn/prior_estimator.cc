// Learns priors from the correlations of detection events. For two detectors this is the method of
// Spitz et al., "Adaptive weight estimator for quantum error correction in a time-dependent
// environment".
//
// An error's decay is -ln|1 - 2p|, and decays add when errors are merged. The moment m(S) of a set
// of detectors is the mean of (-1)^(their parity), so -ln|m(S)| is the total decay of the errors
// that flip an odd number of them. By inclusion and exclusion over the subsets of a hyperedge, that
// gives the total decay of all errors that contain it. Hyperedges are learned from the largest
// down, and each subtracts those that contain it. shrinkage.cc weighs each result against its prior
// and against the same hyperedge in other rounds.

#include "model/learn/prior_estimator.h"

#include "model/dem/error_model.h"
#include "model/learn/shrinkage.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <optional>

namespace gr::qec {
namespace {

using detector_set = std::vector<uint32_t>;

/// A larger hyperedge keeps its prior, because each further detector doubles the counting.
constexpr size_t max_learned_detectors = 10;
/// A smaller prior is kept too, because the square of a ratio to it could overflow.
constexpr double min_learned_decay = 1e-100;
/// A band of priors spans about this many factors of 2.
constexpr int octaves_per_band = 2;
/// A moment is used only if it lies this many standard deviations from 0.
constexpr double min_moment_deviations = 4;
/// A variance is taken half from the shots and half from the priors if it rests on this many shots.
constexpr double count_for_equal_weights = 10;
/// A pair is reported from this many standard deviations on, which chance reaches once in 10^9.
constexpr double min_correlation_deviations = 6;
/// About this many pairs are searched for missing correlations, the nearest in index first.
constexpr size_t max_pairs = size_t{1} << 18;

/// These two convert between an error's probability and its decay.
double decay_of(double p) { return -std::log1p(-2 * std::min(p, 1 - p)); }
double probability_of(double decay) { return -std::expm1(-decay) / 2; }

/// Returns, for each written error, the detectors that an odd number of its components flip, in
/// rising order.
util::csr_matrix flipped_detectors(const saved_model& saved) {
    util::csr_matrix result;
    for (size_t error = 0; error < saved.probabilities.size(); ++error) {
        detector_set flipped;
        for (const uint32_t target : saved.targets[error]) {
            if (target >= saved.num_detectors)
                continue;
            const auto at = std::ranges::lower_bound(flipped, target);
            if (at != flipped.end() && *at == target)
                flipped.erase(at);
            else
                flipped.insert(at, target);
        }
        result.push_back(flipped);
    }
    return result;
}

/// Returns the detectors whose positions in the list are the set bits of `mask`.
detector_set subset_of(const detector_set& detectors, size_t mask) {
    detector_set subset;
    for (size_t at = 0; at < detectors.size(); ++at)
        if (((mask >> at) & 1U) != 0)
            subset.push_back(detectors[at]);
    return subset;
}

/// Gives the same number to hyperedges that differ only by a shift in rounds.
class pool_numbers {
public:
    explicit pool_numbers(const std::vector<size_t>& round_sizes) {
        for (const size_t size : round_sizes)
            d_starts.push_back(d_starts.back() + size);
    }

    /// Returns a number that is the same for sets of detectors that differ only by a shift of whole
    /// rounds.
    size_t of(const detector_set& detectors) {
        std::vector<size_t> shape;
        const size_t num_rounds = d_starts.size() - 1;
        for (const uint32_t detector : detectors) {
            const size_t round = round_of(detector);
            // The first and last rounds, and a model without rounds, are like no other.
            if (round == 0 || round + 1 >= num_rounds)
                return d_count++;
            shape.insert(shape.end(), {round - round_of(detectors[0]), detector - d_starts[round],
                                       d_starts[round + 1] - d_starts[round]});
        }
        const auto [found, is_new] = d_numbers.try_emplace(shape, d_count);
        d_count += is_new ? 1 : 0;
        return found->second;
    }

private:
    size_t round_of(uint32_t detector) const {
        return std::ranges::upper_bound(d_starts, detector) - d_starts.begin() - 1;
    }

    /// The first detector of each round, and then the number of detectors.
    std::vector<size_t> d_starts{0};
    std::map<std::vector<size_t>, size_t> d_numbers;
    size_t d_count = 0;
};

/// Applies the Walsh-Hadamard transform in place, without normalising.
void walsh_transform(std::vector<double>& values) {
    for (size_t bit = 1; bit < values.size(); bit *= 2)
        for (size_t low = 0; low < values.size(); ++low)
            if ((low & bit) == 0) {
                const double high = values[low | bit];
                values[low | bit] = values[low] - high;
                values[low] += high;
            }
}

/// A decay that was estimated from shots, with the variance of that estimate.
struct measured_decay {
    double value;
    double variance;
};

/// Returns the total decay of the errors that flip all of some detectors, from the moment of each
/// subset by its bit mask. Returns nothing if a moment is lost in the noise.
std::optional<measured_decay> shared_decay(std::vector<double> moments, double num_shots) {
    const auto size = static_cast<double>(moments.size());
    double value = 0;
    std::vector<double> gradient(moments.size());
    for (size_t mask = 1; mask < moments.size(); ++mask) {
        if (std::abs(moments[mask]) * std::sqrt(num_shots) < min_moment_deviations)
            return std::nullopt;
        const double coefficient = (std::popcount(mask) % 2 == 1 ? -2 : 2) / size;
        value += coefficient * std::log(std::abs(moments[mask]));
        gradient[mask] = coefficient / moments[mask];
    }
    // The transforms give the frequency of each pattern of the detectors, and how far one shot with
    // that pattern moves the value. The variance follows by the delta method.
    walsh_transform(moments);
    walsh_transform(gradient);
    double mean = 0;
    double mean_square = 0;
    for (size_t pattern = 0; pattern < moments.size(); ++pattern) {
        mean += moments[pattern] / size * gradient[pattern];
        mean_square += moments[pattern] / size * gradient[pattern] * gradient[pattern];
    }
    return measured_decay{value, std::max(0.0, mean_square - mean * mean) / num_shots};
}

} // namespace

prior_estimator::prior_estimator(const model& priors, bool searches_pairs)
    : d_priors(save_model(priors)) {
    const util::csr_matrix flipped = flipped_detectors(d_priors);
    d_herald_correction = herald_correction(priors, flipped);
    std::vector<double> detector_moments(d_priors.num_detectors, 1);
    for (size_t error = 0; error < d_priors.probabilities.size(); ++error) {
        const double p = d_priors.probabilities[error];
        const detector_set detectors(flipped[error].begin(), flipped[error].end());
        for (const uint32_t detector : detectors)
            detector_moments[detector] *= 1 - 2 * p;
        if (detectors.empty() || decay_of(p) == 0)
            continue;
        hyperedge& edge = d_hyperedges[detectors];
        edge.errors.push_back(static_cast<uint32_t>(error));
        edge.prior_decay += decay_of(p);
    }
    if (d_hyperedges.empty())
        throw std::invalid_argument("there is nothing to learn: the model has no error that flips "
                                    "a detector with a probability between 0 and 1");
    for (const double expected : detector_moments)
        d_expected_rates.push_back((1 - expected) / 2);
    pool_numbers pools(d_priors.round_sizes);
    for (auto& [detectors, edge] : d_hyperedges)
        edge.pool = pools.of(detectors);
    add_subsets();
    d_first_pair = d_sets.size();
    d_prior_decays.resize(d_first_pair);
    for (const auto& [detectors, edge] : d_hyperedges)
        for (const uint32_t set : edge.subsets)
            d_prior_decays[set] += edge.prior_decay;
    if (searches_pairs)
        add_unconnected_pairs();
}

/// Adds the sets whose parities must be counted: each detector, and each subset of a hyperedge that
/// is learned.
void prior_estimator::add_subsets() {
    // These cover a detector's row in a tile of shots, and a subset's entries in the tables.
    constexpr double bytes_per_detector = 400;
    constexpr double bytes_per_subset = 80;
    const auto is_learned = [](const detector_set& detectors, const hyperedge& edge) {
        return detectors.size() <= max_learned_detectors && edge.prior_decay > min_learned_decay &&
               std::isfinite(edge.prior_decay);
    };
    double bytes = bytes_per_detector * static_cast<double>(d_priors.num_detectors);
    for (const auto& [detectors, edge] : d_hyperedges)
        if (is_learned(detectors, edge))
            bytes += std::ldexp(bytes_per_subset, static_cast<int>(detectors.size()));
    util::check_memory(bytes, "learning this model");

    std::map<detector_set, uint32_t> rows;
    const auto row_of = [&](const detector_set& set) {
        const auto [found, is_new] = rows.try_emplace(set, static_cast<uint32_t>(d_sets.size()));
        if (is_new)
            d_sets.push_back(set);
        return found->second;
    };
    row_of({});
    for (uint32_t detector = 0; detector < d_priors.num_detectors; ++detector)
        row_of({detector});
    for (auto& [detectors, edge] : d_hyperedges)
        if (is_learned(detectors, edge))
            for (size_t mask = 0; mask < size_t{1} << detectors.size(); ++mask)
                edge.subsets.push_back(row_of(subset_of(detectors, mask)));
}

/// Adds the nearby pairs of detectors that share no error, so that missing correlations show.
void prior_estimator::add_unconnected_pairs() {
    const size_t num_detectors = d_priors.num_detectors;
    const size_t reach = std::min(num_detectors, 1 + max_pairs / num_detectors);
    std::vector<bool> is_connected(num_detectors * reach);
    for (const auto& [detectors, edge] : d_hyperedges)
        for (size_t first = 0; first < detectors.size(); ++first)
            for (size_t second = first + 1; second < detectors.size(); ++second)
                if (const size_t gap = detectors[second] - detectors[first]; gap < reach)
                    is_connected[detectors[first] * reach + gap] = true;
    for (uint32_t first = 0; first < num_detectors; ++first)
        for (uint32_t gap = 1; gap < reach && first + gap < num_detectors; ++gap)
            if (!is_connected[first * reach + gap])
                d_sets.push_back(detector_set{first, first + gap});
}

std::vector<double> prior_estimator::expected_moments(const hyperedge& edge, double scale) const {
    // The errors that flip an odd number of a set's detectors have the total decay
    // sum((-2)^(|T| - 1) * decay of those that contain T), over its subsets T that are not empty.
    std::vector<double> values(edge.subsets.size());
    for (size_t mask = 1; mask < values.size(); ++mask)
        values[mask] = std::pow(-2, std::popcount(mask) - 1) * d_prior_decays[edge.subsets[mask]];
    for (size_t bit = 1; bit < values.size(); bit *= 2)
        for (size_t mask = 0; mask < values.size(); ++mask)
            values[mask] += (mask & bit) != 0 ? values[mask ^ bit] : 0;
    for (double& value : values)
        value = std::exp(-scale * value);
    return values;
}

double prior_estimator::excess_noise(const parity_moments& moments) const {
    const auto total = [](const std::vector<double>& rates) {
        return std::reduce(rates.begin(), rates.end());
    };
    return std::max(1.0, total(observed_rates(moments)) / total(d_expected_rates));
}

/// Returns the learned decay of each of some hyperedges of one size, as a multiple of its prior.
std::vector<double> prior_estimator::learned_ratios(const std::vector<const hyperedge*>& edges,
                                                    const parity_moments& moments,
                                                    const std::vector<double>& explained) const {
    // Rare errors stray much further from their priors than common ones, so each band of priors is
    // shrunk by itself.
    struct band {
        std::vector<measured_ratio> ratios;
        /// The index in `edges` of each ratio's hyperedge.
        std::vector<size_t> members;
    };
    std::map<int, band> bands;
    const double scale = excess_noise(moments);
    // One shot that looks like the hyperedge adds this much to its decay.
    const double per_shot = 2 / moments.num_shots;
    for (size_t index = 0; index < edges.size(); ++index) {
        const hyperedge& edge = *edges[index];
        std::vector<double> means;
        means.reserve(edge.subsets.size());
        for (const uint32_t set : edge.subsets)
            means.push_back(moments.means[set]);
        const auto total = shared_decay(std::move(means), moments.num_shots);
        if (!total)
            continue;
        const double own = total->value - explained[edge.subsets.back()];
        // The hyperedge's own counting noise is taken from its prior. The measured one would give a
        // rare error that never happened a variance of 0.
        double variance = std::max(0.0, total->variance - per_shot * std::max(own, 0.0)) +
                          per_shot * edge.prior_decay;
        // Other errors can look like the hyperedge together. Where that is seen only a few times,
        // the shots cannot tell how often it happens, so the variance leans on the priors.
        if (const auto expected = shared_decay(expected_moments(edge, scale), moments.num_shots)) {
            const double count = expected->variance / per_shot / per_shot;
            variance = (count * variance + count_for_equal_weights * expected->variance) /
                       (count + count_for_equal_weights);
            variance = std::max(variance, per_shot * edge.prior_decay);
        }
        band& own_band = bands[std::ilogb(edge.prior_decay) / octaves_per_band];
        own_band.ratios.push_back({own / edge.prior_decay,
                                   variance / edge.prior_decay / edge.prior_decay,
                                   variance / per_shot / per_shot, edge.pool});
        own_band.members.push_back(index);
    }
    std::vector<double> ratios(edges.size(), 1);
    for (const auto& [octave, each] : bands) {
        const std::vector<double> shrunk = shrunk_ratios(each.ratios);
        for (size_t index = 0; index < shrunk.size(); ++index)
            ratios[each.members[index]] = shrunk[index];
    }
    return ratios;
}

std::vector<double> prior_estimator::probabilities(const parity_moments& observed) const {
    parity_moments moments = observed;
    d_herald_correction.apply(d_sets, observed_rates(observed), moments.means);
    std::map<size_t, std::vector<const hyperedge*>, std::greater<>> edges_by_size;
    for (const auto& [detectors, edge] : d_hyperedges)
        if (!edge.subsets.empty())
            edges_by_size[detectors.size()].push_back(&edge);
    std::vector<double> result = d_priors.probabilities;
    std::vector<double> explained(d_first_pair);
    for (const auto& [size, edges] : edges_by_size) {
        const std::vector<double> ratios = learned_ratios(edges, moments, explained);
        for (size_t index = 0; index < edges.size(); ++index) {
            for (const uint32_t set : edges[index]->subsets)
                explained[set] += ratios[index] * edges[index]->prior_decay;
            if (ratios[index] == 1)
                continue;
            for (const uint32_t error : edges[index]->errors) {
                const double folded = probability_of(ratios[index] * decay_of(result[error]));
                result[error] = result[error] > 0.5 ? 1 - folded : folded;
            }
        }
    }
    return result;
}

/// Returns the fraction of shots in which each detector fired.
std::vector<double> prior_estimator::observed_rates(const parity_moments& moments) const {
    std::vector<double> rates;
    for (uint32_t detector = 0; detector < d_priors.num_detectors; ++detector)
        rates.push_back((1 - moments.means[1 + detector]) / 2);
    return rates;
}

/// Returns the pairs whose correlation chance cannot explain, with the strongest first.
std::vector<missing_correlation>
prior_estimator::missing_correlations(const parity_moments& moments) const {
    const std::vector<double>& means = moments.means;
    std::vector<missing_correlation> found;
    for (size_t set = d_first_pair; set < d_sets.size(); ++set) {
        const auto pair = d_sets[set];
        const auto decay = shared_decay({1, means[1 + pair[0]], means[1 + pair[1]], means[set]},
                                        moments.num_shots);
        // Two detectors that never fire together have no variance, but some rounding error.
        const double one_shot = 2 / moments.num_shots;
        if (decay && decay->value > min_correlation_deviations *
                                        std::max(one_shot, std::sqrt(decay->variance)))
            found.push_back({pair[0], pair[1], probability_of(decay->value)});
    }
    std::ranges::sort(found, std::greater{}, &missing_correlation::probability);
    return found;
}

/// Returns the errors in Stim's format, a line each, with their decomposition.
std::string error_lines(const saved_model& saved) {
    std::string lines;
    for (size_t error = 0; error < saved.probabilities.size(); ++error) {
        lines += fmt::format("error({})", saved.probabilities[error]);
        // A component whose targets cancelled is empty, and Stim refuses a separator beside it.
        std::string_view before = " ";
        bool has_target = false;
        for (const uint32_t target : saved.targets[error]) {
            if (target == written_errors::separator) {
                before = has_target ? " ^ " : " ";
                continue;
            }
            const bool is_detector = target < saved.num_detectors;
            lines += fmt::format("{}{}{}", before, is_detector ? 'D' : 'L',
                                 is_detector ? target : target - saved.num_detectors);
            before = " ";
            has_target = true;
        }
        lines += '\n';
    }
    return lines;
}

} // namespace gr::qec
