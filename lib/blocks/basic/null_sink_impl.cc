// Implements the null_sink block, which discards its inputs without reading them.

#include "blocks/ports.h"

#include <gnuradio/qec/blocks/null_sink.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>

namespace gr::qec {
namespace {

/// Consumes all that each input has, so the inputs may run at different rates.
class null_sink_impl final : public null_sink, public gpu_block {
public:
    null_sink_impl(size_t itemsize, const stream_options& options)
        : gr::block("null_sink", ports_of(itemsize, 1, -1), no_ports()), gpu_block(options) {}

private:
    /// No input is required, so that an empty one does not hold up the others.
    void need(int /*num_items*/, gr_vector_int& num_required) override {
        std::ranges::fill(num_required, 0);
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star&,
             gr_vector_void_star&) override {
        for (int port = 0; port < std::ssize(num_available); ++port)
            consume(port, num_available[port]);
        return num_items;
    }
};

} // namespace

null_sink::sptr null_sink::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<null_sink_impl>(itemsize, options);
}

} // namespace gr::qec
