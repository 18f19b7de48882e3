// This file declares the blocks and timers with which `gr-qec bench` measures the stream path. The
// "bare" functions are baselines: the same copies and kernels on one queue, with no flowgraph.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

namespace gr::qec::stress {

/// These return a stock CPU source and sink that never touch their items. That makes them
/// comparable with the baselines, which do not fill or read their buffers either.
QEC_API block_sptr make_idle_source(size_t itemsize);
QEC_API block_sptr make_idle_sink(size_t itemsize);

/// Returns the seconds that `count` copies of `bytes` take between pinned memory and the device.
QEC_API double time_bare_transfers(const std::string& device, bool is_upload, size_t bytes,
                                   size_t count);

/// Returns the seconds that `count` passes of `bytes` take through a chain of `length` copy
/// kernels, the same kernels that the copy block launches.
QEC_API double time_bare_chain(const std::string& device, size_t length, size_t bytes,
                               size_t count);

/// Returns the latency in seconds of each of `count` items, from a CPU source through `length` copy
/// blocks to a CPU sink. The source sleeps for `period` seconds before each item.
QEC_API std::vector<double> flowgraph_latencies(const std::string& device, size_t length,
                                                double period, size_t count);

/// Returns the baseline for flowgraph_latencies(): the seconds that each item takes through an
/// upload, `length` copy kernels and a download.
QEC_API std::vector<double> bare_latencies(const std::string& device, size_t length, double period,
                                           size_t count);

} // namespace gr::qec::stress
