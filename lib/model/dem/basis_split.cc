// Gives each decomposed error one component for each basis, where the model allows. An error's
// components are the parts between its `^` separators, and a basis is a connected component of the
// matching graph, such as the X or the Z detectors. Stim often splits an edge into two that lead to
// the boundary, which a decoder would mistake for correlated errors, so these are joined again.

#include "model/dem/basis_split.h"

#include "model/dem/detector_sets.h"

#include <boost/container_hash/hash.hpp>

#include <unordered_map>

namespace gr::qec {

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
    const detector_sets bases(model);
    const auto basis_of = [&](uint32_t component) {
        return bases.set_of(model.components.effects[component].front());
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
