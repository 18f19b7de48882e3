// Implements the skip_head block, which drops the first items of a stream and copies the rest.

#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/skip_head.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// Each call of work() either drops items or copies them. The input's position says which.
class skip_head_impl final : public skip_head, public gpu_block {
public:
    skip_head_impl(size_t itemsize, uint64_t num_items, const stream_options& options)
        : gr::block("skip_head", ports_of(itemsize), ports_of(itemsize)), gpu_block(options),
          d_itemsize(itemsize), d_num_skipped(num_items) {
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    void need(int /*num_items*/, gr_vector_int& num_required) override { num_required[0] = 1; }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        if (const uint64_t position = nitems_read(0); position < d_num_skipped) {
            consume_each(
                static_cast<int>(std::min<uint64_t>(num_available[0], d_num_skipped - position)));
            return 0;
        }
        const int count = std::min(num_items, num_available[0]);
        kernels::enqueue_copy(queue(), outputs[0], inputs[0], count * d_itemsize);
        get_tags_in_window(d_tags, 0, 0, count);
        for (tag_t& tag : d_tags) {
            tag.offset = tag.offset - nitems_read(0) + nitems_written(0);
            add_item_tag(0, tag);
        }
        consume_each(count);
        return count;
    }

    const size_t d_itemsize;
    const uint64_t d_num_skipped;
    /// Scratch space for the tags of one call.
    std::vector<tag_t> d_tags;
};

} // namespace

skip_head::sptr skip_head::make(size_t itemsize, uint64_t num_items,
                                const stream_options& options) {
    return gnuradio::make_block_sptr<skip_head_impl>(itemsize, num_items, options);
}

} // namespace gr::qec
