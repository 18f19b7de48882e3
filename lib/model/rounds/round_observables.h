// Relates a shot's rounds to its observables: until when each observable can change, and which
// detectors have no bearing on any. An observable's raw readout is the parity of its measurements,
// before any correction.

#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec {

/// Returns, for each observable, the number of rounds after which no error can flip it. An error
/// counts in the round of its first detector, or with `by_last_round`, in that of its last. If the
/// observable can flip until the end of an endless shot, the number is one that no shot reaches.
std::vector<uint64_t> flip_horizons(const round_model& rounds, bool by_last_round);

/// Returns, for each observable, the number of rounds after which its raw readout is complete.
std::vector<uint64_t> readout_horizons(const round_model& rounds);

/// Returns rounds that take the same measurements, but whose detector k is the round's share of the
/// raw readout of observable k. They have no errors.
round_model readout_rounds_of(const round_model& rounds);

/// Removes each connected component of the matching graph that has a boundary and flips no
/// observable, such as the X detectors of a Z memory. Plain matching explains any syndrome there,
/// and predicts the same without it. Every error must be an edge. Nothing is removed if that would
/// leave a round without detectors.
void drop_unobserved_detectors(round_model& rounds);

} // namespace gr::qec
