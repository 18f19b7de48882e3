// The kernels of the bit_rates block, as bodies for gpu::enqueue_each(). A stream of packed bit
// rows is cut into groups of `group_rows` rows. One body counts how often each bit is 1 in each
// group, and the other turns the counts of the complete groups into rates.

#pragma once

#include "util/bits.h"

namespace gr::qec::kernels {

/// Adds the ones of `rows` to `counts`. Each task handles one byte of `rows_per_task` consecutive
/// rows. Tasks share counters, which are atomic only on a GPU, so the host must use one thread.
struct count_bits_body {
    static constexpr size_t rows_per_task = 64;

    const uint8_t* rows;
    size_t num_rows;
    size_t num_bits;
    size_t group_rows;
    /// The number of rows of the first group that earlier calls have counted.
    size_t num_rows_before;
    /// There are `num_bits` counters for each group.
    uint32_t* counts;

    QEC_HOST_DEVICE size_t num_tasks() const {
        return util::ceil_div(num_rows, rows_per_task) * util::packed_bytes(num_bits);
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t row_bytes = util::packed_bytes(num_bits);
        const size_t byte = index % row_bytes;
        const size_t first = index / row_bytes * rows_per_task;
        for (size_t row = first; row < first + rows_per_task && row < num_rows; ++row) {
            size_t bit = 8 * byte;
            for (unsigned remaining_bits = rows[row * row_bytes + byte];
                 remaining_bits != 0 && bit < num_bits; remaining_bits /= 2, ++bit)
                if (remaining_bits % 2 != 0)
                    add_one(counts[(num_rows_before + row) / group_rows * num_bits + bit]);
        }
    }

    QEC_HOST_DEVICE static void add_one(uint32_t& count) {
#ifdef __CUDA_ARCH__
        atomicAdd(&count, 1);
#else
        ++count;
#endif
    }
};

/// Writes the rates of the complete groups and zeroes their counters. It then moves the counters of
/// the incomplete group that follows them to the front. There is one task for each bit.
struct bit_rates_body {
    uint32_t* counts;
    size_t num_bits;
    size_t group_rows;
    /// The number of complete groups, which must be at least 1.
    size_t num_groups;
    /// The output: for each complete group and bit, the fraction of rows in which the bit was 1.
    float* rates;

    QEC_HOST_DEVICE void operator()(size_t bit) const {
        for (size_t at = bit; at < num_groups * num_bits; at += num_bits) {
            rates[at] = static_cast<float>(counts[at]) / static_cast<float>(group_rows);
            counts[at] = 0;
        }
        counts[bit] = counts[num_groups * num_bits + bit];
        counts[num_groups * num_bits + bit] = 0;
    }
};

} // namespace gr::qec::kernels
