// Sparse binary matrices in compressed sparse row (CSR) form. They also serve as compact lists of
// lists of indices.

#pragma once

#include "util/portable.h"

#include <cstdint>
#include <span>
#include <vector>

namespace gr::qec::util {

/// A csr_matrix as two pointers, which a kernel can take by value. It owns nothing. The columns of
/// a row's ones are `entries[begin(row)]` up to, but not including, `entries[end(row)]`.
struct csr_view {
    const uint32_t* starts;
    const uint32_t* entries;

    QEC_HOST_DEVICE uint32_t begin(size_t row) const { return starts[row]; }
    QEC_HOST_DEVICE uint32_t end(size_t row) const { return starts[row + 1]; }
};

/// A binary matrix, stored as the list of column indices of each row. It does not record its number
/// of columns, and does not require a row to be sorted or free of repeats.
struct csr_matrix {
    /// The offset of each row in `entries`, followed by the size of `entries`.
    std::vector<uint32_t> starts{0};
    /// The column indices of all rows, end to end.
    std::vector<uint32_t> entries;

    /// Returns the number of rows.
    size_t size() const { return starts.size() - 1; }

    std::span<const uint32_t> operator[](size_t row) const {
        return {entries.data() + starts[row], entries.data() + starts[row + 1]};
    }

    /// Appends a row, which must not point into this matrix.
    void push_back(std::span<const uint32_t> row) {
        entries.insert(entries.end(), row.begin(), row.end());
        starts.push_back(static_cast<uint32_t>(entries.size()));
    }

    /// Returns a view in host memory, which is valid until the matrix changes.
    csr_view view() const { return {starts.data(), entries.data()}; }
};

/// Returns the transpose: for each column, the rows that list it, in rising order. Every entry must
/// be below `num_columns`.
csr_matrix transposed(const csr_matrix& rows, size_t num_columns);

/// Returns, for each column, the offsets in `rows.entries` at which it is listed, in rising order.
csr_matrix positions_by_column(const csr_matrix& rows, size_t num_columns);

/// Returns the number of entries in the longest row, or 0 if there is no row.
size_t longest_row(const csr_matrix& rows);

} // namespace gr::qec::util
