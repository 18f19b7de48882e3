// Allocates ring buffers on a GPU, by mapping the same physical memory at two adjacent ranges of
// addresses. It uses the driver API, because only that has virtual memory management.

#include "gpu/cuda/ring.h"

#include "gpu/cuda/driver.h"

namespace gr::qec::gpu {
namespace {

/// The driver's functions for virtual memory management.
struct driver_api {
    decltype(cuMemGetAllocationGranularity)* granularity =
        QEC_DRIVER_FUNCTION(cuMemGetAllocationGranularity);
    decltype(cuMemCreate)* create = QEC_DRIVER_FUNCTION(cuMemCreate);
    decltype(cuMemRelease)* release = QEC_DRIVER_FUNCTION(cuMemRelease);
    decltype(cuMemAddressReserve)* reserve = QEC_DRIVER_FUNCTION(cuMemAddressReserve);
    decltype(cuMemAddressFree)* unreserve = QEC_DRIVER_FUNCTION(cuMemAddressFree);
    decltype(cuMemMap)* map = QEC_DRIVER_FUNCTION(cuMemMap);
    decltype(cuMemUnmap)* unmap = QEC_DRIVER_FUNCTION(cuMemUnmap);
    decltype(cuMemSetAccess)* set_access = QEC_DRIVER_FUNCTION(cuMemSetAccess);
};

/// Returns the driver's functions for virtual memory, which are looked up on first use.
const driver_api& driver() {
    static const driver_api api;
    return api;
}

/// Describes ordinary device memory on the GPU with this index.
CUmemAllocationProp allocation_properties(int index) {
    CUmemAllocationProp properties{};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    properties.location.id = index;
    return properties;
}

/// Owns a ring buffer's physical memory, its addresses and its two mappings. If setting it up fails
/// midway, the destructor undoes only the steps that succeeded.
struct double_mapping {
    /// The size of one mapping.
    size_t bytes = 0;
    CUmemGenericAllocationHandle pages = 0;
    CUdeviceptr base = 0;
    size_t num_mapped = 0;

    ~double_mapping() {
        for (size_t half = 0; half < num_mapped; ++half)
            driver().unmap(base + half * bytes, bytes);
        if (base != 0)
            driver().unreserve(base, 2 * bytes);
        if (pages != 0)
            driver().release(pages);
    }
};

} // namespace

/// Returns the unit in which the GPU maps memory, in bytes.
size_t cuda_granule(int index) {
    const CUmemAllocationProp properties = allocation_properties(index);
    size_t granule = 0;
    check_driver(driver().granularity(&granule, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM),
                 "asking for the mapping granule");
    return granule;
}

memory map_cuda_ring(int index, size_t bytes) {
    const std::string doing = fmt::format("allocating a ring of {} bytes", bytes);
    const CUmemAllocationProp properties = allocation_properties(index);
    const auto ring = std::make_shared<double_mapping>();
    ring->bytes = bytes;
    check_driver(driver().create(&ring->pages, bytes, &properties, 0), doing);
    check_driver(driver().reserve(&ring->base, 2 * bytes, 0, 0, 0), doing);
    for (; ring->num_mapped < 2; ++ring->num_mapped)
        check_driver(driver().map(ring->base + ring->num_mapped * bytes, bytes, 0, ring->pages, 0),
                     doing);
    const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    check_driver(driver().set_access(ring->base, 2 * bytes, &access, 1), doing);
    return {ring, reinterpret_cast<uint8_t*>(ring->base)}; // NOLINT(performance-no-int-to-ptr)
}

} // namespace gr::qec::gpu
