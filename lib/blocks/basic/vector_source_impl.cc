// Implements the vector_source block, which outputs items that it holds in device memory.

#include "blocks/ports.h"
#include "gpu/arena.h"
#include "kernels/row_copy.h"
#include "stream/block_lifecycle.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/blocks/vector_source.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// A call copies the rest of the data. If it repeats, any number of whole passes follow as one
/// strided copy, and then the start of the next, so short data needs no more copies than long.
class vector_source_impl final : public vector_source, public gpu_sync_block {
public:
    vector_source_impl(size_t itemsize, const std::vector<uint8_t>& data,
                       const vector_source_options& options)
        : gr::block("vector_source", no_ports(), ports_of(itemsize)),
          gpu_sync_block(options.stream), d_itemsize(itemsize), d_num_bytes(data.size()),
          d_repeats(options.repeat), d_arena(where()), d_data(d_arena.upload(data)) {
        stream::gpu_calls::of(*this).allow_more_quick_calls();
    }

private:
    void begin() override {
        if (!stream::has_resumed(*this))
            d_position = 0;
    }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        auto* out = static_cast<uint8_t*>(outputs[0]);
        const size_t space = num_items * d_itemsize;
        const size_t rest = std::min(space, d_num_bytes - d_position);
        if (rest == 0)
            return WORK_DONE;
        kernels::enqueue_copy(queue(), out, d_data + d_position, rest);
        if (!d_repeats) {
            d_position += rest;
            return static_cast<int>(rest / d_itemsize);
        }
        const size_t num_passes = (space - rest) / d_num_bytes;
        if (num_passes > 0)
            kernels::enqueue(queue(),
                             {out + rest, d_num_bytes, d_data, 0, d_num_bytes, num_passes});
        if (const size_t start = (space - rest) % d_num_bytes; start > 0)
            kernels::enqueue_copy(queue(), out + space - start, d_data, start);
        d_position = (d_position + space) % d_num_bytes;
        return num_items;
    }

    const size_t d_itemsize;
    const size_t d_num_bytes;
    const bool d_repeats;
    /// Owns the memory at d_data.
    gpu::arena d_arena;
    const uint8_t* const d_data;
    /// The offset in bytes of the next item to output.
    size_t d_position = 0;
};

} // namespace

vector_source::sptr vector_source::make(size_t itemsize, const std::vector<uint8_t>& data,
                                        const vector_source_options& options) {
    if (data.size() % checked_size("itemsize", itemsize) != 0)
        throw std::invalid_argument(
            fmt::format("the data has {} bytes, which is not a whole number of items of {}",
                        data.size(), itemsize));
    if (options.repeat && data.empty())
        throw std::invalid_argument("there is no data to repeat");
    return gnuradio::make_block_sptr<vector_source_impl>(itemsize, data, options);
}

} // namespace gr::qec
