// Implements the null_source block, which outputs zeros without end.

#include "blocks/ports.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/blocks/null_source.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Produces items without writing them. A stream buffer starts zeroed and only its writer changes
/// it, so it already holds the zeros. Only a soak poisons that memory.
class null_source_impl final : public null_source, public gpu_sync_block {
public:
    null_source_impl(size_t itemsize, const stream_options& options)
        : gr::block("null_source", no_ports(), ports_of(itemsize)), gpu_sync_block(options) {
        stream::gpu_calls::of(*this).allow_more_quick_calls();
    }

private:
    void acquire() override { d_must_write = stream::gpu_calls::of(*this).is_observed(); }

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        if (d_must_write)
            queue().fill(outputs[0], 0,
                         static_cast<size_t>(num_items) *
                             output_signature()->sizeof_stream_item(0));
        return num_items;
    }

    bool d_must_write = false;
};

} // namespace

null_source::sptr null_source::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<null_source_impl>(itemsize, options);
}

} // namespace gr::qec
