#include "blocks/basic/interleave_pattern.h"
#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

class deinterleave_impl final : public deinterleave, public gpu_decim_block {
public:
    deinterleave_impl(const weave& shape, const stream_options& options)
        : gr::block("deinterleave", ports_of(shape.itemsize), shape.many()),
          gpu_decim_block(options, shape.num_streams), d_shape(shape) {
        set_output_multiple(shape.turn_items);
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t turn = d_shape.turn_bytes();
        const size_t num_rounds = num_items / d_shape.turn_items;
        for (size_t port = 0; port < outputs.size(); ++port)
            kernels::enqueue(queue(), {outputs[port], turn,
                                       static_cast<const uint8_t*>(inputs[0]) + port * turn,
                                       d_shape.round_bytes(), turn, num_rounds});
        get_tags_in_window(d_tags, 0, 0, num_rounds * d_shape.round_items());
        for (tag_t& tag : d_tags) {
            const uint64_t port = tag.offset / d_shape.turn_items % d_shape.num_streams;
            tag.offset = tag.offset / d_shape.round_items() * d_shape.turn_items +
                         tag.offset % d_shape.turn_items;
            add_item_tag(port, tag);
        }
        return num_items;
    }

    const weave d_shape;
    std::vector<tag_t> d_tags;
};

} // namespace

deinterleave::sptr deinterleave::make(size_t itemsize, size_t num_streams,
                                      const interleave_options& options) {
    return gnuradio::make_block_sptr<deinterleave_impl>(weave(itemsize, num_streams, options),
                                                        options.stream);
}

} // namespace gr::qec
