// Transposes binary matrices in compressed sparse row (CSR) form, with a counting sort.

#include "util/csr_matrix.h"

#include <numeric>

namespace gr::qec::util {
namespace {

/// Returns a matrix with a row for each column of `rows`. Each entry of `rows` adds the value
/// `label(row, offset)` to its column's row, where `offset` is its index in `rows.entries`.
template <class Label>
csr_matrix group_by_column(const csr_matrix& rows, size_t num_columns, Label label) {
    csr_matrix columns;
    columns.starts.assign(num_columns + 1, 0);
    for (const uint32_t column : rows.entries)
        ++columns.starts[column + 1];
    std::partial_sum(columns.starts.begin(), columns.starts.end(), columns.starts.begin());
    columns.entries.resize(rows.entries.size());
    std::vector<uint32_t> next = columns.starts;
    for (uint32_t row = 0; row < rows.size(); ++row)
        for (uint32_t offset = rows.starts[row]; offset < rows.starts[row + 1]; ++offset)
            columns.entries[next[rows.entries[offset]]++] = label(row, offset);
    return columns;
}

} // namespace

csr_matrix transposed(const csr_matrix& rows, size_t num_columns) {
    return group_by_column(rows, num_columns, [](uint32_t row, uint32_t) { return row; });
}

/// Returns, for each column, the offsets in `rows.entries` at which it is listed, in rising order.
csr_matrix positions_by_column(const csr_matrix& rows, size_t num_columns) {
    return group_by_column(rows, num_columns, [](uint32_t, uint32_t offset) { return offset; });
}

size_t longest_row(const csr_matrix& rows) {
    size_t longest = 0;
    for (size_t row = 0; row < rows.size(); ++row)
        longest = std::max(longest, rows[row].size());
    return longest;
}

} // namespace gr::qec::util
