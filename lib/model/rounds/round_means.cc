// Averages a shot's rounds over each kind of a periodic model. A kind's errors are used at every
// position that the kind has, in shots of any length. So they may only flip what the circuit's own
// errors of that kind flip, since nothing else is known to exist at all those positions.

#include "model/rounds/round_means.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace gr::qec {
namespace {

/// Returns the detectors and observables that any error of the round flips.
std::set<round_bit> targets_of(const round_kind& round) {
    std::set<round_bit> targets;
    for (const round_error& error : round.errors)
        for (const std::vector<round_bit>& component : error.components)
            targets.insert(component.begin(), component.end());
    return targets;
}

/// The rounds of a shot that have one kind.
struct round_sum {
    size_t num_rounds = 0;
    /// The sum over those rounds of each error's probability, by the error's components.
    std::map<std::vector<std::vector<round_bit>>, double> probabilities;
};

} // namespace

std::string take_mean_errors(round_model& periodic, const round_model& shot) {
    const size_t min_rounds = periodic.head.size() + periodic.period.size() + periodic.tail.size();
    if (shot.num_rounds < min_rounds)
        return fmt::format("the priors cover only {} rounds, and the circuit's loop needs {}",
                           shot.num_rounds, min_rounds);
    std::vector<std::set<round_bit>> own_targets(periodic.kinds.size());
    std::ranges::transform(periodic.kinds, own_targets.begin(), targets_of);
    std::vector<round_sum> sums(periodic.kinds.size());
    for (uint64_t round = 0; round < shot.num_rounds; ++round) {
        const round_kind& given = shot.kinds[shot.head[round]];
        const uint32_t kind = periodic.kind_of(round, shot.num_rounds);
        if (!std::ranges::includes(own_targets[kind], targets_of(given)))
            return fmt::format("an error of round {} flips something that none of the circuit's "
                               "own errors of that round flips",
                               round);
        ++sums[kind].num_rounds;
        for (const round_error& error : given.errors)
            sums[kind].probabilities[error.components] += error.probability;
    }
    for (size_t kind = 0; kind < sums.size(); ++kind) {
        std::vector<round_error>& errors = periodic.kinds[kind].errors;
        errors.clear();
        for (const auto& [components, sum] : sums[kind].probabilities)
            errors.push_back({components, sum / static_cast<double>(sums[kind].num_rounds)});
    }
    return "";
}

} // namespace gr::qec
