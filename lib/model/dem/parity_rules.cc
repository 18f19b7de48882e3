// Finds a basis of the sets of detectors in which every error flips an even number, which is the
// left null space of the check matrix. Errors on one or two detectors are handled by union-find,
// which joins the detectors into groups. Gaussian elimination is needed only for the larger errors,
// on each connected component of groups.
//
// Each set of the basis is called a parity rule. No errors explain a syndrome that is odd on one.

#include "model/dem/parity_rules.h"

#include "util/null_space.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>

namespace gr::qec {
namespace {

/// Gaussian elimination takes cubic time, so it is skipped for a component with more groups.
constexpr size_t max_groups_to_eliminate = 2048;

using disjoint_sets = boost::disjoint_sets_with_storage<>;

/// Groups of detectors that errors on three or more detectors connect.
struct group_component {
    /// Each group is named by its representative in the union-find structure.
    std::vector<uint32_t> groups;
    /// Those errors, each as a list of positions in `groups`.
    util::csr_matrix errors;

    /// Returns the component's rules, as lists of positions in `groups`. For a component that is
    /// too large to eliminate, it tries only the rule that holds all groups.
    util::csr_matrix rules() const {
        if (groups.size() <= max_groups_to_eliminate)
            return util::null_space(errors, groups.size());
        for (size_t error = 0; error < errors.size(); ++error)
            if (errors[error].size() % 2 != 0)
                return {};
        util::csr_matrix all_groups;
        for (uint32_t group = 0; group < groups.size(); ++group)
            all_groups.entries.push_back(group);
        all_groups.starts.push_back(groups.size());
        return all_groups;
    }
};

} // namespace

util::csr_matrix parity_rules(const util::csr_matrix& errors, size_t num_detectors) {
    // A rule holds both detectors of a two-detector error or neither, so these join into groups.
    // The group that reaches the boundary is in no rule.
    const size_t boundary = num_detectors;
    disjoint_sets groups(num_detectors + 1);
    for (size_t error = 0; error < errors.size(); ++error)
        if (const auto detectors = errors[error]; detectors.size() == 1 || detectors.size() == 2)
            groups.union_set(size_t{detectors[0]}, detectors.size() == 2 ? detectors[1] : boundary);

    util::csr_matrix group_of;
    for (size_t detector = 0; detector < num_detectors; ++detector) {
        const auto group = static_cast<uint32_t>(groups.find_set(detector));
        group_of.push_back({&group, group == groups.find_set(boundary) ? 0U : 1U});
    }
    const util::csr_matrix detectors_of_group = util::transposed(group_of, num_detectors + 1);

    // Each larger error becomes a list of groups, and connects them into one component.
    util::csr_matrix large_errors;
    disjoint_sets connected_groups(num_detectors + 1);
    std::vector<uint32_t> list;
    for (size_t error = 0; error < errors.size(); ++error) {
        if (errors[error].size() <= 2)
            continue;
        list.clear();
        for (const uint32_t detector : errors[error])
            list.insert(list.end(), group_of[detector].begin(), group_of[detector].end());
        for (const uint32_t group : list)
            connected_groups.union_set(size_t{group}, size_t{list.front()});
        if (!list.empty())
            large_errors.push_back(list);
    }

    // A group that no larger error touches is a rule by itself. The others go to their components.
    std::map<size_t, group_component> components;
    for (size_t error = 0; error < large_errors.size(); ++error)
        components.try_emplace(connected_groups.find_set(size_t{large_errors[error].front()}));
    util::csr_matrix rules;
    std::vector<uint32_t> position_in_component(num_detectors + 1);
    for (uint32_t group = 0; group <= num_detectors; ++group) {
        if (detectors_of_group[group].empty())
            continue;
        if (const auto entry = components.find(connected_groups.find_set(size_t{group}));
            entry != components.end()) {
            position_in_component[group] = entry->second.groups.size();
            entry->second.groups.push_back(group);
        } else {
            rules.push_back(detectors_of_group[group]);
        }
    }
    for (size_t error = 0; error < large_errors.size(); ++error) {
        list.clear();
        for (const uint32_t group : large_errors[error])
            list.push_back(position_in_component[group]);
        components[connected_groups.find_set(size_t{large_errors[error].front()})].errors.push_back(
            list);
    }

    // Each rule of a component is expanded from its groups to their detectors.
    for (const auto& [root, component] : components) {
        const util::csr_matrix found = component.rules();
        for (size_t rule = 0; rule < found.size(); ++rule) {
            list.clear();
            for (const uint32_t at : found[rule])
                list.insert(list.end(), detectors_of_group[component.groups[at]].begin(),
                            detectors_of_group[component.groups[at]].end());
            rules.push_back(list);
        }
    }
    return rules;
}

} // namespace gr::qec
