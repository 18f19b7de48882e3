#pragma once

// Finds the parity rules of a model, by which a decoder recognises a syndrome that no errors
// explain.

#include "util/csr_matrix.h"

namespace gr::qec {

/// Returns sets of detectors in which every error flips an even number. No errors explain a
/// syndrome that is odd on one of them. Examples are a detector that nothing flips, and a connected
/// component that has no boundary.
///
/// `errors` lists each error's detectors. The rules are complete, so that every other syndrome has
/// an explanation, with one exception. Two-detector errors join detectors into groups, and if
/// larger errors connect more than 2,048 groups, only the parity of that component as a whole is
/// checked.
util::csr_matrix parity_rules(const util::csr_matrix& errors, size_t num_detectors);

} // namespace gr::qec
