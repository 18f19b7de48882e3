#pragma once

#include "util/csr_matrix.h"

namespace gr::qec {

/// Sets of detectors in which every error flips an even number. No error explains a syndrome that
/// is odd on one of them: a detector that nothing touches, say, or a part with no boundary.
///
/// `errors` lists each error's detectors. The rules are complete, so that every other syndrome has
/// an explanation, unless errors on three or more detectors tie more than 2,048 groups of detectors
/// together. Only the parity of such a part as a whole is then checked.
util::csr_matrix parity_rules(const util::csr_matrix& errors, size_t num_detectors);

} // namespace gr::qec
