// The blocks that put the same bytes into other items or other streams.

#include "blocks/ports.h"
#include "kernels/row_copy.h"
#include "stream/fixed_rate.h"

#include <gnuradio/qec/blocks/deinterleave.h>
#include <gnuradio/qec/blocks/interleave.h>
#include <gnuradio/qec/blocks/stream_to_vector.h>
#include <gnuradio/qec/blocks/vector_to_stream.h>

namespace gr::qec {
namespace {

template <class Interface>
class resizer final : public Interface, public gpu_sync_block {
public:
    resizer(const char* name, int in_bytes, int out_bytes, const stream_options& options)
        : gr::block(name, ports_of(in_bytes), ports_of(out_bytes)), gpu_sync_block(options),
          d_out_bytes(out_bytes) {
        const int small = std::min(in_bytes, out_bytes);
        stream::set_rates(*this, in_bytes / small, out_bytes / small);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        kernels::enqueue_copy(queue(), outputs[0], inputs[0], num_items * d_out_bytes);
        return num_items;
    }

    const size_t d_out_bytes;
};

/// How several streams lie in one. A round is a turn of each.
struct weave {
    weave(size_t item_bytes, size_t streams, const interleave_options& options)
        : itemsize(checked("itemsize", item_bytes)), num_streams(checked("num_streams", streams)),
          turn_items(checked("blocksize", options.blocksize, num_streams) / num_streams) {}

    size_t turn_bytes() const { return size_t{1} * itemsize * turn_items; }
    size_t round_bytes() const { return turn_bytes() * num_streams; }
    int round_items() const { return turn_items * num_streams; }
    io_signature::sptr many() const { return ports_of(itemsize, num_streams, num_streams); }

    const int itemsize, num_streams, turn_items;
};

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

stream_to_vector::sptr stream_to_vector::make(size_t itemsize, size_t vlen,
                                              const stream_options& options) {
    const int bytes = checked("itemsize", itemsize);
    return gnuradio::make_block_sptr<resizer<stream_to_vector>>(
        "stream_to_vector", bytes, checked("vlen", vlen, bytes), options);
}

vector_to_stream::sptr vector_to_stream::make(size_t itemsize, size_t vlen,
                                              const stream_options& options) {
    const int bytes = checked("itemsize", itemsize);
    return gnuradio::make_block_sptr<resizer<vector_to_stream>>(
        "vector_to_stream", checked("vlen", vlen, bytes), bytes, options);
}

interleave::sptr interleave::make(size_t itemsize, size_t num_streams,
                                  const interleave_options& options) {
    return gnuradio::make_block_sptr<interleave_impl>(weave(itemsize, num_streams, options),
                                                      options.stream);
}

deinterleave::sptr deinterleave::make(size_t itemsize, size_t num_streams,
                                      const interleave_options& options) {
    return gnuradio::make_block_sptr<deinterleave_impl>(weave(itemsize, num_streams, options),
                                                        options.stream);
}

} // namespace gr::qec
