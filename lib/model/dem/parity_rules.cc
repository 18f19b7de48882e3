#include "model/dem/parity_rules.h"

#include "util/null_space.h"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <map>

namespace gr::qec {
namespace {

constexpr size_t most_groups_to_eliminate = 2048;

using disjoint_sets = boost::disjoint_sets_with_storage<>;

/// Groups of detectors that larger errors tie together, and those errors as lists of its groups.
struct tangle {
    std::vector<uint32_t> groups;
    util::csr_matrix errors;

    util::csr_matrix rules() const {
        if (groups.size() <= most_groups_to_eliminate)
            return util::null_space(errors, groups.size());
        for (size_t error = 0; error < errors.size(); ++error)
            if (errors[error].size() % 2 != 0)
                return {};
        util::csr_matrix whole;
        for (uint32_t group = 0; group < groups.size(); ++group)
            whole.entries.push_back(group);
        whole.starts.push_back(groups.size());
        return whole;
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
    const util::csr_matrix members = util::transposed(group_of, num_detectors + 1);

    util::csr_matrix large_errors;
    disjoint_sets ties(num_detectors + 1);
    std::vector<uint32_t> list;
    for (size_t error = 0; error < errors.size(); ++error) {
        if (errors[error].size() <= 2)
            continue;
        list.clear();
        for (const uint32_t detector : errors[error])
            list.insert(list.end(), group_of[detector].begin(), group_of[detector].end());
        for (const uint32_t group : list)
            ties.union_set(size_t{group}, size_t{list.front()});
        if (!list.empty())
            large_errors.push_back(list);
    }

    std::map<size_t, tangle> tangles;
    for (size_t error = 0; error < large_errors.size(); ++error)
        tangles.try_emplace(ties.find_set(size_t{large_errors[error].front()}));
    util::csr_matrix rules;
    std::vector<uint32_t> place(num_detectors + 1);
    for (uint32_t group = 0; group <= num_detectors; ++group) {
        if (members[group].empty())
            continue;
        if (const auto tied = tangles.find(ties.find_set(size_t{group})); tied != tangles.end()) {
            place[group] = tied->second.groups.size();
            tied->second.groups.push_back(group);
        } else {
            rules.push_back(members[group]);
        }
    }
    for (size_t error = 0; error < large_errors.size(); ++error) {
        list.clear();
        for (const uint32_t group : large_errors[error])
            list.push_back(place[group]);
        tangles[ties.find_set(size_t{large_errors[error].front()})].errors.push_back(list);
    }

    for (const auto& [root, tied] : tangles) {
        const util::csr_matrix found = tied.rules();
        for (size_t rule = 0; rule < found.size(); ++rule) {
            list.clear();
            for (const uint32_t at : found[rule])
                list.insert(list.end(), members[tied.groups[at]].begin(),
                            members[tied.groups[at]].end());
            rules.push_back(list);
        }
    }
    return rules;
}

} // namespace gr::qec
