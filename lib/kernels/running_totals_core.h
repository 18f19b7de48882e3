#pragma once

#include "util/portable.h"

#include <cstddef>
#include <cstdint>

namespace gr::qec::kernels {

/// For for_each(), in three passes: within each chunk of rows, across the chunks, and each row.
struct total_rows {
    static constexpr size_t chunk_rows = 256;
    enum class rule { exclusive_or, one_wins };

    rule combines;
    size_t row_bytes;
    uint64_t run_rows;
    /// The last row so far, and then a row for each chunk.
    uint8_t* carried;

    int pass;
    uint64_t first_row;
    size_t num_rows;
    uint8_t* rows;

    QEC_HOST_DEVICE size_t num_chunks() const { return util::ceil_div(num_rows, chunk_rows); }
    QEC_HOST_DEVICE size_t num_tasks() const {
        return row_bytes * (pass == 0 ? num_chunks() : pass == 1 ? 1 : num_rows);
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t byte = index % row_bytes;
        const size_t at = index / row_bytes;
        if (pass == 0) {
            uint8_t total = 0;
            uint64_t in_run = (first_row + at * chunk_rows) % run_rows;
            for (size_t row = at * chunk_rows; row <= last_of(at); ++row) {
                total = combined(in_run == 0 ? 0 : total, rows[row * row_bytes + byte]);
                rows[row * row_bytes + byte] = total;
                in_run = in_run + 1 == run_rows ? 0 : in_run + 1;
            }
        } else if (pass == 1) {
            uint8_t total = carried[byte];
            for (size_t chunk = 0; chunk < num_chunks(); ++chunk) {
                carried[(1 + chunk) * row_bytes + byte] = total;
                total = combined(runs_on(last_of(chunk)) ? total : 0,
                                 rows[last_of(chunk) * row_bytes + byte]);
            }
            carried[byte] = total;
        } else if (runs_on(at)) {
            rows[index] = combined(carried[(1 + at / chunk_rows) * row_bytes + byte], rows[index]);
        }
    }

private:
    QEC_HOST_DEVICE uint8_t combined(uint8_t total, uint8_t next) const {
        if (combines == rule::exclusive_or)
            return total ^ next;
        return total == 1 || next == 1 ? 1 : total | next;
    }
    QEC_HOST_DEVICE size_t last_of(size_t chunk) const {
        return (chunk + 1 < num_chunks() ? (chunk + 1) * chunk_rows : num_rows) - 1;
    }
    /// Whether the row's run began before its chunk.
    QEC_HOST_DEVICE bool runs_on(size_t row) const {
        return (first_row + row) % run_rows > row % chunk_rows;
    }
};

} // namespace gr::qec::kernels
