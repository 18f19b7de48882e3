#pragma once

#include "util/portable.h"

#include <cstdint>
#include <span>
#include <vector>

namespace gr::qec::util {

/// What a kernel sees of a csr_matrix.
struct csr_view {
    const uint32_t* starts;
    const uint32_t* entries;

    QEC_HOST_DEVICE uint32_t begin(size_t row) const { return starts[row]; }
    QEC_HOST_DEVICE uint32_t end(size_t row) const { return starts[row + 1]; }
};

/// Lists of indices, end to end: a binary matrix in compressed-row form.
struct csr_matrix {
    std::vector<uint32_t> starts{0};
    std::vector<uint32_t> entries;

    size_t size() const { return starts.size() - 1; }

    std::span<const uint32_t> operator[](size_t row) const {
        return {entries.data() + starts[row], entries.data() + starts[row + 1]};
    }

    void push_back(std::span<const uint32_t> row) {
        entries.insert(entries.end(), row.begin(), row.end());
        starts.push_back(static_cast<uint32_t>(entries.size()));
    }

    csr_view view() const { return {starts.data(), entries.data()}; }
};

/// For each of `num_columns` columns, the rows that hold it, in rising order.
csr_matrix transposed(const csr_matrix& rows, size_t num_columns);

/// For each column, where it stands in `rows.entries`, in rising order.
csr_matrix positions_by_column(const csr_matrix& rows, size_t num_columns);

} // namespace gr::qec::util
