#pragma once

#include "util/csr_matrix.h"

namespace gr::qec {

/// A basis of the binary vectors of `length` bits that have even overlap with every row, each as
/// its sorted list of ones. A row may list a bit twice, which cancels. Takes time up to length^3.
gpu::sparse_rows null_space(const gpu::sparse_rows& rows, size_t length);

} // namespace gr::qec
