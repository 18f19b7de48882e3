#pragma once

#include "gpu/arena.h"
#include "gpu/for_each.h"
#include "kernels/running_totals_core.h"

namespace gr::qec::kernels {

/// Turns a stream of rows into their running totals, byte by byte and in place. The totals start
/// again after every `run_rows` rows. By the rule `one_wins`, a total is 1 if any byte was, and
/// else their OR.
class running_totals {
public:
    running_totals(gpu::device& device, total_rows::rule combines, size_t row_bytes,
                   uint64_t run_rows, size_t most_rows)
        : d_memory(device), d_body{combines, row_bytes, run_rows,
                                   d_memory.zeros<uint8_t>(
                                       (2 + most_rows / total_rows::chunk_rows) * row_bytes)} {}

    /// For the rows that follow those of the last call, and after its work.
    void enqueue(gpu::queue& queue, uint8_t* rows, uint64_t first_row, size_t num_rows) {
        d_body.rows = rows;
        d_body.first_row = first_row;
        d_body.num_rows = num_rows;
        for (d_body.pass = 0; d_body.pass < 3; ++d_body.pass)
            gpu::enqueue_each(queue, d_body.num_tasks(), d_body);
    }

private:
    gpu::arena d_memory;
    total_rows d_body;
};

} // namespace gr::qec::kernels
