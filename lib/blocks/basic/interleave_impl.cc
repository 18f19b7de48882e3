// Implements the interleave block, which merges several streams into one. The output is a sequence
// of cycles, each of which holds `blocksize` items from every input in turn.

#include "blocks/basic/interleave_pattern.h"
#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Works on whole cycles, with one strided copy for each input. It moves the stream tags itself, so
/// that each stays with its item.
class interleave_impl final : public interleave, public gpu_interp_block {
public:
    interleave_impl(const interleave_pattern& pattern, const stream_options& options)
        : gr::block("interleave", pattern.parallel_ports(), ports_of(pattern.itemsize)),
          gpu_interp_block(options, pattern.num_streams), d_pattern(pattern) {
        set_output_multiple(pattern.cycle_items());
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t block_bytes = d_pattern.block_bytes();
        const size_t num_cycles = num_items / d_pattern.cycle_items();
        for (size_t port = 0; port < inputs.size(); ++port) {
            kernels::enqueue(queue(), {static_cast<uint8_t*>(outputs[0]) + port * block_bytes,
                                       d_pattern.cycle_bytes(), inputs[port], block_bytes,
                                       block_bytes, num_cycles});
            get_tags_in_window(d_tags, port, 0, num_items / d_pattern.num_streams);
            for (tag_t& tag : d_tags) {
                tag.offset = tag.offset / d_pattern.blocksize * d_pattern.cycle_items() +
                             port * d_pattern.blocksize + tag.offset % d_pattern.blocksize;
                add_item_tag(0, tag);
            }
        }
        return num_items;
    }

    const interleave_pattern d_pattern;
    /// Scratch space for the tags of one input in one call.
    std::vector<tag_t> d_tags;
};

} // namespace

interleave::sptr interleave::make(size_t itemsize, size_t num_streams,
                                  const interleave_options& options) {
    return gnuradio::make_block_sptr<interleave_impl>(
        interleave_pattern(itemsize, num_streams, options), options.stream);
}

} // namespace gr::qec
