// Named spans of host time, for the timeline of Nsight Systems.

#pragma once

namespace gr::qec::gpu {

/// An NVTX range in the domain "gr-qec", which lasts as long as this object. It costs nothing
/// without a profiler, and does nothing in a build without CUDA.
class trace_range {
public:
    explicit trace_range(const char* name);
    trace_range(const trace_range&) = delete;
    trace_range& operator=(const trace_range&) = delete;
    ~trace_range();
};

} // namespace gr::qec::gpu
