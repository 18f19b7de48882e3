// Implements trace_range with NVTX, which marks spans of host time for a profiler. In a build
// without CUDA it does nothing.

#include "gpu/trace_range.h"

#if QEC_WITH_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace gr::qec::gpu {

#if QEC_WITH_CUDA
namespace {

/// Returns the NVTX domain of all our ranges, which is created on first use.
nvtxDomainHandle_t trace_domain() {
    static nvtxDomainHandle_t domain = nvtxDomainCreateA("gr-qec");
    return domain;
}

} // namespace

trace_range::trace_range(const char* name) {
    const nvtxEventAttributes_t range{.version = NVTX_VERSION,
                                      .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                      .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                      .message = {.ascii = name}};
    nvtxDomainRangePushEx(trace_domain(), &range);
}

trace_range::~trace_range() { nvtxDomainRangePop(trace_domain()); }
#else
trace_range::trace_range(const char* /*name*/) {}
trace_range::~trace_range() = default;
#endif

} // namespace gr::qec::gpu
