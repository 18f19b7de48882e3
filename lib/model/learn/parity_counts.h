// Counts how often sets of detectors have odd parity. This is the only step of learning that reads
// shots.

#pragma once

#include "util/csr_matrix.h"

namespace gr::qec {

/// For each row of `sets`, adds to `counts` the number of shots in which an odd number of the row's
/// detectors fired. `shots` holds packed stream items. It runs on the host's threads, and its
/// memory does not depend on the number of shots.
void count_odd_parities(const util::csr_matrix& sets, size_t num_detectors,
                        std::span<const uint8_t> shots, std::span<uint64_t> counts);

} // namespace gr::qec
