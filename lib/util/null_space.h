// The null space of a binary matrix, over GF(2).

#pragma once

#include "util/csr_matrix.h"

namespace gr::qec::util {

/// Returns a basis of the binary vectors of `length` bits that have even overlap with every row.
/// Each vector is given as the sorted list of its ones. A row may list a bit twice, which cancels.
/// The work is dense, so the time grows with up to the cube of `length`.
csr_matrix null_space(const csr_matrix& rows, size_t length);

} // namespace gr::qec::util
