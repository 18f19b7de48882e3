#pragma once

#include "util/csr_matrix.h"

namespace gr::qec::util {

/// A basis of the binary vectors of `length` bits that have even overlap with every row, each as
/// its sorted list of ones. A row may list a bit twice, which cancels. Takes time up to length^3.
csr_matrix null_space(const csr_matrix& rows, size_t length);

} // namespace gr::qec::util
