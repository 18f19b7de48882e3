// Implements the select_bits block, which picks and reorders the bits of each packed item.

#include "blocks/ports.h"
#include "kernels/parity_map.h"

#include <gnuradio/qec/blocks/select_bits.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Returns the binary matrix whose row k has a single 1, in column `indices[k]`. Throws
/// std::invalid_argument if an index is not below `num_bits`.
util::csr_matrix selection_matrix(size_t num_bits, const std::vector<uint32_t>& indices) {
    util::csr_matrix rows;
    for (const uint32_t& index : indices) {
        if (index >= num_bits)
            throw std::invalid_argument(
                fmt::format("bit {} is selected, but an item has {} bits", index, num_bits));
        rows.push_back({&index, 1});
    }
    return rows;
}

/// Multiplies each item by the selection matrix modulo 2, with the kernel that detection_events
/// uses.
class select_bits_impl final : public select_bits, public gpu_sync_block {
public:
    select_bits_impl(size_t num_bits, const util::csr_matrix& rows, const stream_options& options)
        : gr::block("select_bits", ports_of(packed_itemsize(num_bits)),
                    ports_of(packed_itemsize(rows.size()))),
          gpu_sync_block(options), d_map(where(), rows, {}, num_bits, 0) {}

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_map.enqueue(queue(), {.first = static_cast<const uint8_t*>(inputs[0]),
                                .out = static_cast<uint8_t*>(outputs[0]),
                                .num_items = static_cast<size_t>(num_items)});
        return num_items;
    }

    /// The selection matrix, in the memory of the block's device.
    const kernels::parity_map d_map;
};

} // namespace

select_bits::sptr select_bits::make(size_t num_bits, const std::vector<uint32_t>& indices,
                                    const stream_options& options) {
    checked_size("num_bits", num_bits);
    return gnuradio::make_block_sptr<select_bits_impl>(
        num_bits, selection_matrix(num_bits, indices), options);
}

} // namespace gr::qec
