#pragma once

#include "decode/compose/windows/layout.h"

namespace gr::qec::decode::windows {

/// A window as a model of its own, so that any decoder can take it. Its observables are the true
/// ones and then its seams, and only the errors that it commits flip any.
struct window_model {
    /// `length` is the shot's. Without `merges`, errors with the same effect stay apart, and
    /// each must have one part.
    window_model(const round_model& rounds, const window& shape, uint64_t length,
                 bool merges_errors);

    error_model tables;
    /// Each detector and each seam, with rounds counted from the window's first. A detector's bit
    /// has syndrome_map::inverted if it flips for certain.
    std::vector<round_bit> sources;
    std::vector<round_bit> artificial_defects;
};

} // namespace gr::qec::decode::windows
