// Finds how many detectors each round of a circuit or a detector error model has.

#pragma once

#include <cstddef>
#include <vector>

namespace stim {
struct Circuit;            // NOLINT(readability-identifier-naming)
struct DetectorErrorModel; // NOLINT(readability-identifier-naming)
} // namespace stim

namespace gr::qec {

/// Returns the number of detectors in each round. A round ends where a measurement follows a
/// detector.
std::vector<size_t> round_sizes_of(const stim::Circuit& circuit);

/// Returns the number of detectors in each round, going by their coordinates. Time is the last of
/// the first four coordinates that rises, and never falls, from one detector to the next. The
/// result is empty if there is no such coordinate, or if some detector has no coordinates.
std::vector<size_t> round_sizes_of(const stim::DetectorErrorModel& dem);

} // namespace gr::qec
