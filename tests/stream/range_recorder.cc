// This library stands in for a profiler in the tracing tests. NVTX loads it, and it prints a line
// for each range that opens or closes.

#include <nvtx3/nvToolsExt.h>

#include <cstdio>

namespace {

int on_push(nvtxDomainHandle_t /*domain*/, const nvtxEventAttributes_t* range) {
    return std::printf("push %s\n", range->message.ascii);
}

int on_pop(nvtxDomainHandle_t /*domain*/) { return std::puts("pop"); }

} // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" __attribute__((visibility("default"))) int
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t table_of) {
    const auto* callbacks =
        static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size) == 0)
        return 0;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = reinterpret_cast<NvtxFunctionPointer>(on_push);
    *table[NVTX_CBID_CORE2_DomainRangePop] = reinterpret_cast<NvtxFunctionPointer>(on_pop);
    return 1;
}
// NOLINTEND(readability-identifier-naming)
