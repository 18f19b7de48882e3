// Implements the keep_m_in_n block, which keeps a part of each group of items.

#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/keep_m_in_n.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// Works on whole groups, with one strided copy for the items from the offset on, and one for those
/// that wrap round to the group's start.
class keep_m_in_n_impl final : public keep_m_in_n, public gpu_block {
public:
    keep_m_in_n_impl(size_t itemsize, size_t m, size_t n, const keep_m_in_n_options& options)
        : gr::block("keep_m_in_n", ports_of(itemsize), ports_of(itemsize)),
          gpu_block(options.stream), d_itemsize(itemsize), d_num_kept(m), d_group_size(n),
          d_offset(options.offset), d_num_wrapped(std::max(d_offset + m, n) - n) {
        set_relative_rate(m, n);
        set_output_multiple(static_cast<int>(m));
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = static_cast<int>(d_group_size);
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t num_groups = std::min(num_items / d_num_kept, num_available[0] / d_group_size);
        const auto copy_part = [&](size_t to, size_t from, size_t count) {
            kernels::enqueue(queue(), {static_cast<uint8_t*>(outputs[0]) + to * d_itemsize,
                                       d_num_kept * d_itemsize,
                                       static_cast<const uint8_t*>(inputs[0]) + from * d_itemsize,
                                       d_group_size * d_itemsize, count * d_itemsize, num_groups});
        };
        if (d_num_wrapped > 0)
            copy_part(0, 0, d_num_wrapped);
        copy_part(d_num_wrapped, d_offset, d_num_kept - d_num_wrapped);
        move_tags(num_groups);
        consume_each(static_cast<int>(num_groups * d_group_size));
        return static_cast<int>(num_groups * d_num_kept);
    }

    /// Passes on the tags of the kept items of the call's groups.
    void move_tags(size_t num_groups) {
        get_tags_in_window(d_tags, 0, 0, num_groups * d_group_size);
        for (tag_t& tag : d_tags) {
            const uint64_t group = (tag.offset - nitems_read(0)) / d_group_size;
            const uint64_t position = (tag.offset - nitems_read(0)) % d_group_size;
            const bool is_wrapped = position < d_num_wrapped;
            if (!is_wrapped && (position < d_offset || position >= d_offset + d_num_kept))
                continue;
            tag.offset = nitems_written(0) + group * d_num_kept +
                         (is_wrapped ? position : d_num_wrapped + position - d_offset);
            add_item_tag(0, tag);
        }
    }

    const size_t d_itemsize;
    const size_t d_num_kept;
    const size_t d_group_size;
    const size_t d_offset;
    /// The number of kept items that are at the start of a group, before the offset.
    const size_t d_num_wrapped;
    /// Scratch space for the tags of one call.
    std::vector<tag_t> d_tags;
};

} // namespace

keep_m_in_n::sptr keep_m_in_n::make(size_t itemsize, size_t m, size_t n,
                                    const keep_m_in_n_options& options) {
    if (checked_size("m", m) > checked_size("n", n))
        throw std::invalid_argument(fmt::format("m must be at most n, which is {}, not {}", n, m));
    if (options.offset >= n)
        throw std::invalid_argument(
            fmt::format("offset must be below n, which is {}, not {}", n, options.offset));
    return gnuradio::make_block_sptr<keep_m_in_n_impl>(itemsize, m, n, options);
}

} // namespace gr::qec
