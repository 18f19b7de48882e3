#pragma once

#include <cstddef>
#include <vector>

namespace stim {
struct Circuit;            // NOLINT(readability-identifier-naming)
struct DetectorErrorModel; // NOLINT(readability-identifier-naming)
} // namespace stim

// The detectors in each round.

namespace gr::qec {

/// A round ends where a measurement follows a detector.
std::vector<size_t> round_sizes_of(const stim::Circuit& circuit);

/// Time is the last coordinate that rises and never falls. Empty if there is none.
std::vector<size_t> round_sizes_of(const stim::DetectorErrorModel& dem);

} // namespace gr::qec
