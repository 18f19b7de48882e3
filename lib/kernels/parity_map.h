// Multiplies packed bit rows by a sparse binary matrix, on either back end. It turns measurements
// into detection events, for example, and selects bits from a row.

#pragma once

#include "gpu/arena.h"
#include "util/bits.h"

namespace gr::qec::kernels {

/// The tables of a parity_map in device memory, as the kernel takes them.
struct parity_view {
    /// For each output bit, this lists the input bits whose parity it is.
    util::csr_view rows;
    /// This packed row is XORed into every output.
    const uint8_t* offset;
    uint32_t num_rows;
    /// Columns below this are bits of the first input, and the others are bits of the second.
    uint32_t num_first_bits;
    /// These are the sizes of one item of each input and of the output.
    uint32_t first_bytes, second_bytes, out_bytes;
};

/// The arrays of one call, in device memory. Each holds `num_items` packed rows.
struct parity_batch {
    const uint8_t* first;
    /// The second input. It may be null if the matrix names none of its bits.
    const uint8_t* second;
    uint8_t* out;
    size_t num_items;
};

/// Computes one byte of one item's output.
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

/// An affine map of bit rows over GF(2): out = matrix * (first, second) + offset. It owns a copy of
/// the matrix on one device.
class parity_map {
public:
    /// The matrix's columns count the bits of `first`, and then those of `second`. `inverted_rows`
    /// lists the rows whose offset is 1.
    parity_map(gpu::device& device, const util::csr_matrix& matrix,
               const std::vector<uint32_t>& inverted_rows, size_t num_first_bits,
               size_t num_second_bits);

    /// Enqueues the map of a batch on a queue of that device. The map must outlive the work.
    void enqueue(gpu::queue& queue, const parity_batch& batch) const;

private:
    gpu::arena d_arena;
    parity_view d_view;
};

/// Launches the CUDA kernel. Only parity_map::enqueue() calls this.
void launch_parity_map(gpu::queue& queue, const parity_view& map, const parity_batch& batch);

} // namespace gr::qec::kernels
