#include "blocks/basic/interleave_pattern.h"
#include "blocks/ports.h"
#include "kernels/row_copy.h"

#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

class interleave_impl final : public interleave, public gpu_interp_block {
public:
    interleave_impl(const weave& shape, const stream_options& options)
        : gr::block("interleave", shape.many(), ports_of(shape.itemsize)),
          gpu_interp_block(options, shape.num_streams), d_shape(shape) {
        set_output_multiple(shape.round_items());
        set_tag_propagation_policy(TPP_DONT);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const size_t turn = d_shape.turn_bytes();
        const size_t num_rounds = num_items / d_shape.round_items();
        for (size_t port = 0; port < inputs.size(); ++port) {
            kernels::enqueue(queue(),
                             {static_cast<uint8_t*>(outputs[0]) + port * turn,
                              d_shape.round_bytes(), inputs[port], turn, turn, num_rounds});
            get_tags_in_window(d_tags, port, 0, num_items / d_shape.num_streams);
            for (tag_t& tag : d_tags) {
                tag.offset = tag.offset / d_shape.turn_items * d_shape.round_items() +
                             port * d_shape.turn_items + tag.offset % d_shape.turn_items;
                add_item_tag(0, tag);
            }
        }
        return num_items;
    }

    const weave d_shape;
    std::vector<tag_t> d_tags;
};

} // namespace

interleave::sptr interleave::make(size_t itemsize, size_t num_streams,
                                  const interleave_options& options) {
    return gnuradio::make_block_sptr<interleave_impl>(weave(itemsize, num_streams, options),
                                                      options.stream);
}

} // namespace gr::qec
