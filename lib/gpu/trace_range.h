#pragma once

namespace gr::qec::gpu {

/// An NVTX range in the domain "gr-qec", for Nsight Systems. It costs nothing without a profiler,
/// and a build without CUDA has none.
class trace_range {
public:
    explicit trace_range(const char* name);
    trace_range(const trace_range&) = delete;
    trace_range& operator=(const trace_range&) = delete;
    ~trace_range();
};

} // namespace gr::qec::gpu
