// Implements the repeat block, which outputs each item several times in a row.

#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/repeat.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// Treats the copies of one item as a row. One strided copy writes the first item of every row, and
/// each further one doubles what the rows have.
class repeat_impl final : public repeat, public gpu_interp_block {
public:
    repeat_impl(size_t itemsize, size_t count, const stream_options& options)
        : gr::block("repeat", ports_of(itemsize), ports_of(itemsize)),
          gpu_interp_block(options, static_cast<int>(count)), d_itemsize(itemsize), d_count(count) {
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        auto* rows = static_cast<uint8_t*>(outputs[0]);
        const size_t row_bytes = d_count * d_itemsize;
        const size_t num_rows = num_items / d_count;
        kernels::enqueue(queue(), {rows, row_bytes, inputs[0], d_itemsize, d_itemsize, num_rows});
        for (size_t done = d_itemsize; done < row_bytes; done *= 2)
            kernels::enqueue(queue(), {rows + done, row_bytes, rows, row_bytes,
                                       std::min(done, row_bytes - done), num_rows});
        return num_items;
    }

    const size_t d_itemsize;
    const size_t d_count;
};

} // namespace

repeat::sptr repeat::make(size_t itemsize, size_t count, const stream_options& options) {
    checked_size("count", count, checked_size("itemsize", itemsize));
    return gnuradio::make_block_sptr<repeat_impl>(itemsize, count, options);
}

} // namespace gr::qec
