// Implements the delay block, which outputs a number of zero items and then its input.

#include "blocks/ports.h"
#include "kernels/row_copy.h"
#include "stream/block_lifecycle.h"

#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// Each call of work() either writes zeros, without consuming input, or copies input. Stream tags
/// are moved by the delay, so that they stay with their items.
class delay_impl final : public delay, public gpu_block {
public:
    delay_impl(size_t itemsize, size_t num_items, const stream_options& options)
        : gr::block("delay", ports_of(itemsize), ports_of(itemsize)), gpu_block(options),
          d_itemsize(itemsize), d_delay(static_cast<int>(num_items)) {
        if (constexpr size_t max_delay = size_t{1} << 28; num_items > max_delay)
            throw std::invalid_argument(
                fmt::format("the delay must be at most {} items, not {}", max_delay, num_items));
        // All the zeros must fit in the output buffer at once. Otherwise a block that joins this
        // stream with an undelayed branch would starve.
        set_min_output_buffer(0, d_delay + d_delay / 2 + 2);
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    void begin() override {
        if (!stream::has_resumed(*this))
            d_zeros_left = d_delay;
    }

    /// The zeros need no input, so they are output even before the first item arrives.
    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = d_zeros_left > 0 ? 0 : 1;
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        if (const int zeros = std::min(num_items, d_zeros_left); zeros > 0) {
            queue().fill(outputs[0], 0, zeros * d_itemsize);
            d_zeros_left -= zeros;
            return zeros;
        }
        const int count = std::min(num_items, num_available[0]);
        kernels::enqueue_copy(queue(), outputs[0], inputs[0], count * d_itemsize);
        get_tags_in_window(d_tags, 0, 0, count);
        for (tag_t& tag : d_tags) {
            tag.offset += d_delay;
            add_item_tag(0, tag);
        }
        consume_each(count);
        return count;
    }

    const size_t d_itemsize;
    /// The delay, in items.
    const int d_delay;
    /// The number of zero items that are still to be output in this run.
    int d_zeros_left = 0;
    /// Scratch space for the tags of one call.
    std::vector<tag_t> d_tags;
};

} // namespace

delay::sptr delay::make(size_t itemsize, size_t num_items, const stream_options& options) {
    return gnuradio::make_block_sptr<delay_impl>(itemsize, num_items, options);
}

} // namespace gr::qec
