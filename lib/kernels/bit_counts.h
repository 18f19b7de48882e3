#pragma once

#include "util/bits.h"

// Bodies for gpu::enqueue_each(). The rows are cut into groups, each of which has a count for each
// bit.

namespace gr::qec::kernels {

/// An index for each byte of each run of rows. Runs share counts, so the host needs one thread.
struct count_bits_body {
    static constexpr size_t run_rows = 64;

    const uint8_t* rows;
    size_t num_rows;
    size_t num_bits;
    size_t group_rows;
    /// The rows that the first group had before these.
    size_t num_before;
    uint32_t* counts;

    QEC_HOST_DEVICE size_t num_tasks() const {
        return util::ceil_div(num_rows, run_rows) * util::packed_bytes(num_bits);
    }

    QEC_HOST_DEVICE void operator()(size_t index) const {
        const size_t row_bytes = util::packed_bytes(num_bits);
        const size_t byte = index % row_bytes;
        const size_t first = index / row_bytes * run_rows;
        for (size_t row = first; row < first + run_rows && row < num_rows; ++row) {
            size_t bit = 8 * byte;
            for (unsigned left = rows[row * row_bytes + byte]; left != 0 && bit < num_bits;
                 left /= 2, ++bit)
                if (left % 2 != 0)
                    add_one(counts[(num_before + row) / group_rows * num_bits + bit]);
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

/// An index for each bit. Turns the whole groups' counts into shares, and moves the open one's
/// first.
struct share_bits_body {
    uint32_t* counts;
    size_t num_bits;
    size_t group_rows;
    size_t num_groups;
    float* shares;

    QEC_HOST_DEVICE void operator()(size_t bit) const {
        for (size_t at = bit; at < num_groups * num_bits; at += num_bits) {
            shares[at] = static_cast<float>(counts[at]) / static_cast<float>(group_rows);
            counts[at] = 0;
        }
        counts[bit] = counts[num_groups * num_bits + bit];
        counts[num_groups * num_bits + bit] = 0;
    }
};

} // namespace gr::qec::kernels
