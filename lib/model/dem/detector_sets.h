#pragma once

// Groups the detectors of a matchable model into the sets that its edges connect. In a CSS code,
// those are the X and the Z detectors.

#include "model/dem/error_model.h"

#include <functional>

namespace gr::qec {

/// The connected components of a matching graph, without its boundary.
class detector_sets {
public:
    /// Every edge joins its detectors.
    explicit detector_sets(const error_model& model)
        : detector_sets(model, [](size_t /*component*/) { return true; }) {}
    /// Only the entries of `model.components` for which `connects` holds join their detectors.
    detector_sets(const error_model& model, const std::function<bool(size_t)>& connects);

    /// Returns the detector that stands for this one's set.
    uint32_t set_of(uint32_t detector) const { return d_set_of[detector]; }
    /// Returns whether some edge in this detector's set flips an observable.
    bool has_observables(uint32_t detector) const { return d_has_observables[set_of(detector)]; }

private:
    std::vector<uint32_t> d_set_of;
    std::vector<bool> d_has_observables;
};

} // namespace gr::qec
