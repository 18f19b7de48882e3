// This file declares the error model of a single window, which is cut out of a shot's rounds.

#pragma once

#include "decode/compose/windows/layout.h"

namespace gr::qec::decode::windows {

/// A window as an error model of its own, so that any decoder can decode it. Its observables are
/// the true ones, followed by one for each artificial defect: a detector outside the commit region
/// that a committed error flips. Only the errors that the window commits flip any observable.
struct window_model {
    /// Cuts the window `shape` out of a shot of `length` rounds. Without `merges_errors`, errors
    /// with the same effect stay apart, and each must have only one component.
    window_model(const round_model& rounds, const window& shape, uint64_t length,
                 bool merges_errors);

    error_model tables;
    /// The position of each of the model's detectors, with rounds counted from the window's first.
    /// The bit is marked with syndrome_map::inverted if the detector flips in every shot.
    std::vector<round_bit> sources;
    /// The position of each artificial defect, counted in the same way. It may lie past the window.
    std::vector<round_bit> artificial_defects;
};

} // namespace gr::qec::decode::windows
