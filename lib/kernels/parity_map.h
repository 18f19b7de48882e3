#pragma once

#include "gpu/arena.h"
#include "util/bits.h"

namespace gr::qec::kernels {

/// What the kernel sees of a parity_map.
struct parity_view {
    util::csr_view rows;
    const uint8_t* offset;
    uint32_t num_rows;
    uint32_t num_first_bits;
    uint32_t first_bytes, second_bytes, out_bytes;
};

struct parity_batch {
    const uint8_t* first;
    const uint8_t* second;
    uint8_t* out;
    size_t num_items;
};

QEC_HOST_DEVICE inline void map_byte(const parity_view& map, const parity_batch& batch, size_t item,
                                     uint32_t byte) {
    const uint8_t* first = batch.first + item * map.first_bytes;
    unsigned value = map.offset[byte];
    for (uint32_t row = 8 * byte; row < 8 * byte + 8 && row < map.num_rows; ++row) {
        for (uint32_t at = map.rows.begin(row); at < map.rows.end(row); ++at) {
            const uint32_t column = map.rows.entries[at];
            const bool bit = column < map.num_first_bits
                                 ? util::get_bit(first, column)
                                 : util::get_bit(batch.second + item * map.second_bytes,
                                                 column - map.num_first_bits);
            value ^= static_cast<unsigned>(bit) << (row % 8);
        }
    }
    batch.out[item * map.out_bytes + byte] = static_cast<uint8_t>(value);
}

/// Maps bit rows to bit rows: out = matrix x (first, second) + offset, modulo 2.
class parity_map {
public:
    /// The matrix's columns count the bits of `first`, then those of `second`. `ones` lists the
    /// rows whose offset is 1.
    parity_map(gpu::device& device, const util::csr_matrix& matrix,
               const std::vector<uint32_t>& ones, size_t num_first_bits, size_t num_second_bits);

    void enqueue(gpu::queue& queue, const parity_batch& batch) const;

private:
    gpu::arena d_tables;
    parity_view d_view;
};

void launch_parity_map(gpu::queue& queue, const parity_view& map, const parity_batch& batch);

} // namespace gr::qec::kernels
