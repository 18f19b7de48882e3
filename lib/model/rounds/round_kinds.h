// Cuts one shot's errors into rounds, and finds the rounds that are identical.

#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec {

/// Returns the rounds of a shot whose round k has `sizes[k]` detectors. Identical rounds share one
/// round_kind. The result has no period: all rounds are in its head.
///
/// With `sorts_errors`, each round's errors are sorted and duplicates are merged, so that rounds
/// compare equal whatever the order of their errors. Throws std::invalid_argument if too many
/// rounds differ from one another.
round_model find_round_kinds(const round_source& source, const std::vector<size_t>& sizes,
                             bool sorts_errors);

} // namespace gr::qec
