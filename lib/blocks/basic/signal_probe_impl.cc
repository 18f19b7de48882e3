// Implements the signal_probe block, a sink that keeps the latest item of its stream.

#include "blocks/ports.h"
#include "gpu/host_memory.h"

#include <gnuradio/qec/blocks/signal_probe.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>
#include <mutex>

namespace gr::qec {
namespace {

/// Downloads the last item of each call.
class signal_probe_impl final : public signal_probe, public gpu_sync_block {
public:
    signal_probe_impl(size_t itemsize, const stream_options& options)
        : gr::block("signal_probe", ports_of(itemsize), no_ports()), gpu_sync_block(options),
          d_itemsize(itemsize), d_download(itemsize), d_level(itemsize) {
        d_download.seen_by(where());
    }

    std::vector<uint8_t> level() const override {
        const std::lock_guard lock(d_mutex);
        return d_level;
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override {
        queue().copy(d_download.host(),
                     static_cast<const uint8_t*>(inputs[0]) + (num_items - 1) * d_itemsize,
                     d_itemsize);
        if (!finish_queue())
            return 0;
        const std::lock_guard lock(d_mutex);
        std::copy_n(d_download.host(), d_itemsize, d_level.begin());
        return num_items;
    }

    const size_t d_itemsize;
    /// The pinned memory to which an item is copied, so that level() never sees half of one.
    gpu::shared_region d_download;
    /// Guards d_level, which any thread may read while the flowgraph runs.
    mutable std::mutex d_mutex;
    std::vector<uint8_t> d_level;
};

} // namespace

signal_probe::sptr signal_probe::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<signal_probe_impl>(itemsize, options);
}

} // namespace gr::qec
