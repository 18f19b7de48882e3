// Looks for four ways in which a decomposition misleads matching: a detector that is cut off from
// its errors, a hyperedge within one basis, a boundary edge that no error has, and two parallel
// edges that stand for errors which the detectors could tell apart. It also finds heralds.

#include "model/dem/matching_soundness.h"

#include "model/dem/detector_sets.h"
#include "model/io/file.h"

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

#include <optional>
#include <unordered_set>

namespace gr::qec {
namespace {

/// Returns the first entry of the list that flips the same detectors as an earlier one. Effects are
/// distinct, so the two flip different observables. An entry without detectors counts too.
std::optional<size_t> first_twin(const error_model& model, const error_mechanisms& list) {
    const auto detectors_of = [&](size_t index) { return model.detectors_of(list.effects[index]); };
    const auto hash = [&](size_t index) {
        return boost::hash_range(detectors_of(index).begin(), detectors_of(index).end());
    };
    const auto are_twins = [&](size_t first, size_t second) {
        return std::ranges::equal(detectors_of(first), detectors_of(second));
    };
    std::unordered_set<size_t, decltype(hash), decltype(are_twins)> seen(list.size(), hash,
                                                                         are_twins);
    for (size_t index = 0; index < list.size(); ++index)
        if (detectors_of(index).empty() || !seen.insert(index).second)
            return index;
    return std::nullopt;
}

/// Sorts the detectors into bases.
///
/// The bases are the connected components of the matching graph without its bridges. A bridge is a
/// Y error at the boundaries of two bases, which Stim leaves whole if it flips one detector in
/// each. It is recognised as an edge that is part of no other error, and equals two boundary edges.
///
/// `is_ignored` is empty, or says for each component whether to leave it out too.
detector_sets bases_of(const error_model& model, const std::vector<bool>& is_ignored = {}) {
    const util::csr_matrix& effects = model.components.effects;
    std::vector<bool> is_part(effects.size());
    model.for_each_decomposed([&](std::span<const uint32_t> components, double) {
        for (const uint32_t component : components)
            is_part[component] = true;
    });
    std::vector<std::span<const uint32_t>> boundary_edge(model.num_detectors);
    for (size_t component = 0; component < effects.size(); ++component)
        if (model.detectors_of(effects[component]).size() == 1)
            boundary_edge[effects[component].front()] = effects[component];

    return {model, [&](size_t component) {
                if (!is_ignored.empty() && is_ignored[component])
                    return false;
                const auto effect = effects[component];
                std::vector<uint32_t> sum;
                if (!is_part[component])
                    std::ranges::set_symmetric_difference(boundary_edge[effect[0]],
                                                          boundary_edge[effect[1]],
                                                          std::back_inserter(sum));
                return !std::ranges::equal(sum, effect);
            }};
}

/// Sorts the detectors into bases by the undecomposed errors within the middle third of them. The
/// two bases of a honeycomb code meet in its first and last rounds, and decomposing adds edges
/// between them for some rounds more.
detector_sets bulk_bases_of(const error_model& model) {
    const uint32_t third = model.num_detectors / 3;
    std::vector<bool> is_ignored(model.components.size(), true);
    for (size_t error = 0; error < model.written.size(); ++error) {
        const auto components = model.written.components[error];
        if (components.size() != 1)
            continue;
        const auto ends = model.detectors_of(model.components.effects[components[0]]);
        if (ends.size() == 2 && ends[0] >= third && ends[1] < model.num_detectors - third)
            is_ignored[components[0]] = false;
    }
    return bases_of(model, is_ignored);
}

/// The tests, each of which returns its finding or an empty string.
class soundness_tests {
public:
    explicit soundness_tests(const error_model& model) : d_model(model), d_bases(bases_of(model)) {}

    /// Looks for an error that flips more than two detectors of one basis. Matching counts it as
    /// several errors, which costs distance. An error of two edges between four detectors is judged
    /// by bulk_bases_of(), because a honeycomb code's two bases are joined at the ends of a shot.
    std::string hyperedge() const {
        const written_errors& written = d_model.written;
        const detector_sets bases_in_bulk = bulk_bases_of(d_model);
        std::vector<uint32_t> bases;
        for (size_t error = 0; error < written.size(); ++error) {
            const size_t num_components = written.components[error].size();
            if (num_components < 2)
                continue;
            const auto detectors =
                d_model.detectors_of(d_model.errors.effects[written.merged[error]]);
            const bool is_two_edges = num_components == 2 && detectors.size() == 4;
            bases.clear();
            for (const uint32_t detector : detectors)
                if (d_bases.has_observables(detector))
                    bases.push_back((is_two_edges ? bases_in_bulk : d_bases).set_of(detector));
            std::ranges::sort(bases);
            for (size_t at = 2; at < bases.size(); ++at)
                if (bases[at] == bases[at - 2])
                    return fmt::format("the error{} flips more than two detectors of one basis",
                                       excerpt(d_model.targets_text(detectors)));
        }
        return "";
    }

    /// Looks for a boundary edge that only decomposing has made. A component with one detector lets
    /// paths end there. If no error flips that detector alone, this is a short cut to the boundary
    /// which the code does not have.
    std::string false_boundary() const {
        const std::vector<uint32_t> all_heralds = heralds();
        const auto is_check = [&](uint32_t detector) {
            return !std::ranges::binary_search(all_heralds, detector);
        };
        std::vector<bool> fires_alone(d_model.num_detectors);
        for (size_t error = 0; error < d_model.errors.size(); ++error)
            if (const auto detectors = d_model.detectors_of(d_model.errors.effects[error]);
                std::ranges::count_if(detectors, is_check) == 1)
                fires_alone[*std::ranges::find_if(detectors, is_check)] = true;
        for (size_t component = 0; component < d_model.components.size(); ++component)
            if (const auto ends = d_model.detectors_of(d_model.components.effects[component]);
                ends.size() == 1 && !fires_alone[ends[0]] && d_bases.has_observables(ends[0]))
                return fmt::format("decomposing gives D{} a boundary edge that no error has",
                                   ends[0]);
        return "";
    }

    /// Returns the heralds, which are the lone detectors that share no edge with another detector.
    std::vector<uint32_t> heralds() const {
        std::vector<uint32_t> found = lone_detectors();
        std::vector<bool> has_edge(d_model.num_detectors);
        for (size_t component = 0; component < d_model.components.size(); ++component)
            if (const auto ends = d_model.detectors_of(d_model.components.effects[component]);
                ends.size() == 2)
                has_edge[ends[0]] = has_edge[ends[1]] = true;
        std::erase_if(found, [&](uint32_t detector) { return has_edge[detector]; });
        return found;
    }

    /// Looks for a detector that decomposing has cut off from the errors that flip it. Matching
    /// learns nothing from a lone detector, unless that is a herald.
    std::string cut_off_detector() const {
        std::vector<uint32_t> others;
        if (const std::vector<uint32_t> lone = lone_detectors(); !lone.empty())
            std::ranges::set_difference(lone, heralds(), std::back_inserter(others));
        return others.empty()
                   ? ""
                   : fmt::format("decomposing cuts D{} off from errors that flip it", others[0]);
    }

    /// Returns the lone detectors, in rising order. A lone detector is a basis by itself, which
    /// fires together with errors of other bases.
    std::vector<uint32_t> lone_detectors() const {
        std::vector<uint32_t> basis_sizes(d_model.num_detectors);
        for (uint32_t detector = 0; detector < d_model.num_detectors; ++detector)
            ++basis_sizes[d_bases.set_of(detector)];
        std::vector<double> alone(d_model.num_detectors);
        std::vector<double> with_others(d_model.num_detectors);
        for (size_t error = 0; error < d_model.errors.size(); ++error) {
            const auto detectors = d_model.detectors_of(d_model.errors.effects[error]);
            const bool matters = std::ranges::any_of(
                detectors, [&](uint32_t detector) { return d_bases.has_observables(detector); });
            for (const uint32_t detector : detectors)
                (matters ? with_others : alone)[detector] += d_model.errors.probabilities[error];
        }
        std::vector<uint32_t> found;
        for (uint32_t detector = 0; detector < d_model.num_detectors; ++detector) {
            const uint32_t basis = d_bases.set_of(detector);
            if (basis_sizes[basis] > 1 || d_bases.has_observables(basis) ||
                with_others[detector] == 0)
                continue;
            // A code of distance 2 may have a lone check, but at most half of its errors are Y.
            if (with_others[detector] > 1.5 * alone[detector] || has_distance_three())
                found.push_back(detector);
        }
        return found;
    }

    /// Looks for two components with the same detectors and different observables. Matching keeps
    /// only one of two parallel edges, so it mispredicts the other's errors.
    std::string parallel_edges() const {
        const std::optional<size_t> twin = first_twin(d_model, d_model.components);
        if (!twin || !has_distance_three())
            return "";
        return fmt::format(
            "decomposing makes errors at{} look alike that flip different observables",
            d_model.targets_text(d_model.detectors_of(d_model.components.effects[*twin])));
    }

private:
    /// Returns whether the detectors tell every two errors apart.
    bool has_distance_three() const {
        if (!d_has_distance_three)
            d_has_distance_three = !first_twin(d_model, d_model.errors);
        return *d_has_distance_three;
    }

    const error_model& d_model;
    const detector_sets d_bases;
    mutable std::optional<bool> d_has_distance_three;
};

} // namespace

std::string why_matching_is_unsound(const error_model& model) {
    if (!model.is_decomposed())
        return "";
    const soundness_tests tests(model);
    for (const auto test : {&soundness_tests::cut_off_detector, &soundness_tests::hyperedge,
                            &soundness_tests::false_boundary, &soundness_tests::parallel_edges})
        if (std::string finding = (tests.*test)(); !finding.empty())
            return finding;
    return "";
}

std::vector<uint32_t> heralds_of(const error_model& model) {
    if (model.known_heralds)
        return *model.known_heralds;
    return model.is_decomposed() ? soundness_tests(model).heralds() : std::vector<uint32_t>();
}

} // namespace gr::qec
