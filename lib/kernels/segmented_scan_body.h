// The host/device logic of a segmented inclusive scan over rows of bytes. Each byte of a row is
// scanned independently of the others, in three passes:
//
// Pass 0 scans each chunk of `chunk_rows` rows by itself. Pass 1 scans the chunks' last rows, which
// gives the carry into each chunk. Pass 2 combines that carry into each row whose segment began
// before its chunk.

#pragma once

#include "util/portable.h"

#include <cstddef>
#include <cstdint>

namespace gr::qec::kernels {

/// A body for gpu::enqueue_each(), which runs the pass numbered `pass` over num_tasks() indices.
struct segmented_scan_body {
    static constexpr size_t chunk_rows = 256;
    /// How two bytes are combined. With `one_wins` the result is 1 if either byte is 1, and
    /// otherwise their OR. That suits shot statuses, where 1 means that the decoder gave up.
    enum class scan_operator { exclusive_or, one_wins };

    scan_operator op;
    size_t row_bytes;
    /// The scan starts again at every row of the stream whose number is a multiple of this.
    uint64_t segment_rows;
    /// Scratch memory. Its first row is the last result of the previous batch, and it is followed
    /// by the carry into each chunk.
    uint8_t* carries;

    /// This and the following fields change from one launch to the next.
    int pass;
    /// The number of the batch's first row in the whole stream.
    uint64_t first_row;
    size_t num_rows;
    uint8_t* rows;

    QEC_HOST_DEVICE size_t num_chunks() const { return util::ceil_div(num_rows, chunk_rows); }
    QEC_HOST_DEVICE size_t num_tasks() const {
        return row_bytes * (pass == 0 ? num_chunks() : pass == 1 ? 1 : num_rows);
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t byte = index % row_bytes;
        // This is a chunk's index in pass 0, and a row's in pass 2.
        const size_t unit = index / row_bytes;
        if (pass == 0) {
            uint8_t total = 0;
            uint64_t row_in_segment = (first_row + unit * chunk_rows) % segment_rows;
            for (size_t row = unit * chunk_rows; row <= last_row_of(unit); ++row) {
                total = combined(row_in_segment == 0 ? 0 : total, rows[row * row_bytes + byte]);
                rows[row * row_bytes + byte] = total;
                row_in_segment = row_in_segment + 1 == segment_rows ? 0 : row_in_segment + 1;
            }
        } else if (pass == 1) {
            uint8_t total = carries[byte];
            for (size_t chunk = 0; chunk < num_chunks(); ++chunk) {
                carries[(1 + chunk) * row_bytes + byte] = total;
                total = combined(needs_carry(last_row_of(chunk)) ? total : 0,
                                 rows[last_row_of(chunk) * row_bytes + byte]);
            }
            carries[byte] = total;
        } else if (needs_carry(unit)) {
            rows[index] =
                combined(carries[(1 + unit / chunk_rows) * row_bytes + byte], rows[index]);
        }
    }

private:
    QEC_HOST_DEVICE uint8_t combined(uint8_t total, uint8_t next) const {
        if (op == scan_operator::exclusive_or)
            return total ^ next;
        return total == 1 || next == 1 ? 1 : total | next;
    }
    /// Returns the index of the chunk's last row in the batch.
    QEC_HOST_DEVICE size_t last_row_of(size_t chunk) const {
        return (chunk + 1 < num_chunks() ? (chunk + 1) * chunk_rows : num_rows) - 1;
    }
    /// Returns whether the row's segment began before the row's chunk.
    QEC_HOST_DEVICE bool needs_carry(size_t row) const {
        return (first_row + row) % segment_rows > row % chunk_rows;
    }
};

} // namespace gr::qec::kernels
