// Finds the connected components of a matching graph by union-find.

#include "model/dem/detector_sets.h"

#include "util/resource_limits.h"

#include <boost/pending/disjoint_sets.hpp>
#include <fmt/format.h>

namespace gr::qec {

detector_sets::detector_sets(const error_model& model,
                             const std::function<bool(size_t)>& connects) {
    // The estimate includes the tables that callers keep beside the sets.
    constexpr double bytes_per_detector = 40;
    util::check_memory(bytes_per_detector * model.num_detectors,
                       fmt::format("the matching graph of {} detectors", model.num_detectors));
    d_set_of.resize(model.num_detectors);
    d_has_observables.resize(model.num_detectors);
    const util::csr_matrix& effects = model.components.effects;
    boost::disjoint_sets_with_storage<> sets(model.num_detectors);
    for (size_t component = 0; component < effects.size(); ++component)
        if (const auto ends = model.detectors_of(effects[component]);
            ends.size() == 2 && connects(component))
            sets.union_set(size_t{ends[0]}, size_t{ends[1]});
    for (size_t detector = 0; detector < d_set_of.size(); ++detector)
        d_set_of[detector] = sets.find_set(detector);
    for (size_t component = 0; component < effects.size(); ++component)
        if (const auto ends = model.detectors_of(effects[component]);
            ends.size() < effects[component].size() && set_of(ends.front()) == set_of(ends.back()))
            d_has_observables[set_of(ends.front())] = true;
}

} // namespace gr::qec
