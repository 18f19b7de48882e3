// Implements the null_source block, which outputs zeros without end.

#include "blocks/ports.h"

#include <gnuradio/qec/blocks/null_source.h>
#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {
namespace {

/// Produces items without writing them. A stream buffer starts zeroed and only its writer changes
/// it, so it already holds the zeros.
class null_source_impl final : public null_source, public gpu_sync_block {
public:
    null_source_impl(size_t itemsize, const stream_options& options)
        : gr::block("null_source", no_ports(), ports_of(itemsize)), gpu_sync_block(options) {}

private:
    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star&) override {
        return num_items;
    }
};

} // namespace

null_source::sptr null_source::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<null_source_impl>(itemsize, options);
}

} // namespace gr::qec
