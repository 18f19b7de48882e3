// Implements the deinterleave block, which splits one stream into several. The input is a sequence
// of cycles, each of which holds `blocksize` items for every output in turn.

#include "blocks/basic/interleave_pattern.h"
#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Works on whole cycles, with one strided copy for each output. It moves the stream tags itself,
/// so that each goes only to the output that gets its item.
class deinterleave_impl final : public deinterleave, public gpu_decim_block {
public:
    deinterleave_impl(const interleave_pattern& pattern, const stream_options& options)
        : gr::block("deinterleave", ports_of(pattern.itemsize), pattern.parallel_ports()),
          gpu_decim_block(options, pattern.num_streams), d_pattern(pattern) {
        set_output_multiple(pattern.blocksize);
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t block_bytes = d_pattern.block_bytes();
        const size_t num_cycles = num_items / d_pattern.blocksize;
        for (size_t port = 0; port < outputs.size(); ++port)
            kernels::enqueue(queue(), {outputs[port], block_bytes,
                                       static_cast<const uint8_t*>(inputs[0]) + port * block_bytes,
                                       d_pattern.cycle_bytes(), block_bytes, num_cycles});
        get_tags_in_window(d_tags, 0, 0, num_cycles * d_pattern.cycle_items());
        for (tag_t& tag : d_tags) {
            const uint64_t port = tag.offset / d_pattern.blocksize % d_pattern.num_streams;
            tag.offset = tag.offset / d_pattern.cycle_items() * d_pattern.blocksize +
                         tag.offset % d_pattern.blocksize;
            add_item_tag(port, tag);
        }
        return num_items;
    }

    const interleave_pattern d_pattern;
    /// Scratch space for the tags of one call.
    std::vector<tag_t> d_tags;
};

} // namespace

deinterleave::sptr deinterleave::make(size_t itemsize, size_t num_streams,
                                      const interleave_options& options) {
    return gnuradio::make_block_sptr<deinterleave_impl>(
        interleave_pattern(itemsize, num_streams, options), options.stream);
}

} // namespace gr::qec
