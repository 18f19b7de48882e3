#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

// What `gr-qec bench` needs to measure the stream layer.

namespace gr::qec::stress {

/// Stock CPU blocks that touch no item, as a bare copy fills and reads none.
QEC_API block_sptr make_idle_source(size_t itemsize);
QEC_API block_sptr make_idle_sink(size_t itemsize);

/// Seconds for `count` copies of `bytes` between pinned memory and the device, on one queue.
QEC_API double time_bare_transfers(const std::string& device, bool is_upload, size_t bytes,
                                   size_t count);

/// Seconds for `count` passes of `bytes` through `length` of the copy block's kernels, on one
/// queue.
QEC_API double time_bare_chain(const std::string& device, size_t length, size_t bytes,
                               size_t count);

/// For each of `count` items that a CPU source gives a `period` apart, the seconds until a CPU sink
/// behind `length` copy blocks has it.
QEC_API std::vector<double> flowgraph_latencies(const std::string& device, size_t length,
                                                double period, size_t count);

/// The same for an upload, that many kernels and a download on one queue, with no flowgraph.
QEC_API std::vector<double> bare_latencies(const std::string& device, size_t length, double period,
                                           size_t count);

} // namespace gr::qec::stress
