// A segmented inclusive scan over a stream of rows, on either back end. Blocks use it to accumulate
// each round's observable flips, or statuses, over the rounds of a shot.

#pragma once

#include "gpu/arena.h"
#include "gpu/for_each.h"
#include "kernels/segmented_scan_body.h"

namespace gr::qec::kernels {

/// Replaces each row of a stream by the combination of all rows of its segment up to and including
/// itself, byte by byte and in place. The stream may arrive in batches of any size.
class segmented_scan {
public:
    /// A new segment starts after every `segment_rows` rows. `max_rows` is the most that one call
    /// of enqueue() may be given.
    segmented_scan(gpu::device& device, segmented_scan_body::scan_operator op, size_t row_bytes,
                   uint64_t segment_rows, size_t max_rows)
        : d_arena(device), d_body{
                               op, row_bytes, segment_rows,
                               d_arena.zeros<uint8_t>(
                                   (2 + max_rows / segmented_scan_body::chunk_rows) * row_bytes)} {}

    /// Enqueues the scan of the next batch, whose first row is number `first_row` of the stream.
    /// The rows must follow those of the last call, and the queue must run this after that call's
    /// work.
    void enqueue(gpu::queue& queue, uint8_t* rows, uint64_t first_row, size_t num_rows) {
        d_body.rows = rows;
        d_body.first_row = first_row;
        d_body.num_rows = num_rows;
        for (d_body.pass = 0; d_body.pass < 3; ++d_body.pass)
            gpu::enqueue_each(queue, d_body.num_tasks(), d_body);
    }

private:
    gpu::arena d_arena;
    segmented_scan_body d_body;
};

} // namespace gr::qec::kernels
