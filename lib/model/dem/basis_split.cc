// Gives each decomposed error one component for each basis, where the model allows. An error's
// components are the parts between its `^` separators, and a basis is a connected component of the
// matching graph, such as the X or the Z detectors. Stim often splits an edge into two that lead to
// the boundary, which a decoder would mistake for correlated errors, so these are joined again.

#include "model/dem/basis_split.h"

#include <boost/container_hash/hash.hpp>
#include <boost/pending/disjoint_sets.hpp>

#include <unordered_map>

namespace gr::qec {

std::vector<uint32_t> connected_components(const error_model& model) {
    boost::disjoint_sets_with_storage<> sets(model.num_detectors);
    for (size_t component = 0; component < model.components.size(); ++component)
        if (const auto ends = model.detectors_of(model.components.effects[component]);
            ends.size() == 2)
            sets.union_set(size_t{ends[0]}, size_t{ends[1]});
    std::vector<uint32_t> set_of(model.num_detectors);
    for (size_t detector = 0; detector < set_of.size(); ++detector)
        set_of[detector] = sets.find_set(detector);
    return set_of;
}

error_model split_by_basis(error_model model) {
    if (!model.is_decomposed())
        return model;
    using target_list = std::vector<uint32_t>;
    const uint32_t first_marker =
        model.num_detectors + model.num_observables - model.num_marker_observables;
    // Returns the detectors and observables that the components flip together. It leaves out the
    // marker observables, which only record the errors that a decoder chose.
    const auto effect_of = [&](std::span<const uint32_t> components) {
        target_list total;
        for (const uint32_t component : components) {
            const auto effect = model.components.effects[component];
            target_list sum;
            std::set_symmetric_difference(total.begin(), total.end(), effect.begin(),
                                          std::ranges::lower_bound(effect, first_marker),
                                          std::back_inserter(sum));
            total = std::move(sum);
        }
        return total;
    };
    std::unordered_map<target_list, uint32_t, boost::hash<target_list>> component_with;
    for (uint32_t component = 0; component < model.components.size(); ++component)
        component_with.try_emplace(effect_of({&component, 1}), component);
    const std::vector<uint32_t> set_of = connected_components(model);
    const auto basis_of = [&](uint32_t component) {
        return set_of[model.components.effects[component].front()];
    };

    util::csr_matrix decompositions;
    std::vector<double> probabilities(model.components.size());
    for (size_t error = 0; error < model.written.size(); ++error) {
        const auto written = model.written.components[error];
        std::vector<uint32_t> sorted(written.begin(), written.end());
        std::ranges::stable_sort(sorted, {}, basis_of);
        std::vector<uint32_t> joined;
        for (auto first = sorted.begin(); first != sorted.end();) {
            const auto end =
                std::ranges::upper_bound(first, sorted.end(), basis_of(*first), {}, basis_of);
            const auto whole = end - first > 1 ? component_with.find(effect_of({first, end}))
                                               : component_with.end();
            if (whole != component_with.end())
                joined.push_back(whole->second);
            else
                joined.insert(joined.end(), first, end);
            first = end;
        }
        decompositions.push_back(joined);
        const double p = model.written.probabilities[error];
        for (const uint32_t component : joined)
            probabilities[component] =
                std::min(0.5, xor_probability(probabilities[component], std::min(p, 1 - p)));
    }
    std::ranges::replace(probabilities, 0.0, std::ranges::min(model.components.probabilities));
    model.components.probabilities = std::move(probabilities);
    model.written.components = std::move(decompositions);
    return model;
}

} // namespace gr::qec
