#pragma once

#include "model/rounds/rounds.h"

namespace gr::qec {

/// With all rounds in the head. `sorts_faults` lets rounds be alike whatever the order of the
/// errors.
round_model find_round_kinds(const round_source& source, const std::vector<size_t>& sizes,
                             bool sorts_faults);

} // namespace gr::qec
