// Gives a circuit's repeating rounds the errors of another model of that circuit, such as one whose
// priors were learned from shots. A kind of round is a set of rounds that have the same errors,
// which are stored once.

#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec {

/// Replaces the errors of each kind of round in `periodic` by the mean of the corresponding rounds
/// of `shot`, which is a whole shot with no period. The result describes shots of any length.
///
/// Returns why that is impossible, and then changes nothing. It returns an empty string on success.
std::string take_mean_errors(round_model& periodic, const round_model& shot);

} // namespace gr::qec
