// Implements the pool of pinned host memory through which a mesh's transfers go. Sizes are rounded
// up to a power of two, so that a released region is likely to fit a later request.

#include "gpu/mesh/staging_pool.h"

#include "gpu/host_memory.h"

#include <bit>
#include <map>
#include <mutex>

namespace gr::qec::gpu {

/// The regions that are not in use, by size. The pool and every region that it has handed out share
/// the list.
struct staging_pool::free_list {
    /// The most memory that the list keeps.
    static constexpr size_t max_bytes = size_t{512} << 20;

    std::mutex mutex;
    std::multimap<size_t, shared_region> by_size;
    size_t num_bytes = 0;

    /// Removes and returns a region of exactly this size, or allocates one that is not yet pinned.
    shared_region take(size_t size) {
        const std::lock_guard lock(mutex);
        const auto found = by_size.extract(size);
        num_bytes -= found ? size : 0;
        return found ? found.mapped() : shared_region(size);
    }

    /// Keeps the region for reuse, unless the list would then hold too much.
    void put(size_t size, const shared_region& region) {
        const std::lock_guard lock(mutex);
        if (num_bytes + size <= max_bytes)
            num_bytes += by_size.emplace(size, region)->first;
    }
};

staging_pool::staging_pool(device& pinning_device)
    : d_pinning_device(pinning_device), d_free_list(std::make_shared<free_list>()) {}

memory staging_pool::allocate(size_t bytes) {
    const size_t size = std::bit_ceil(std::max(bytes, page_bytes()));
    shared_region region = d_free_list->take(size);
    region.seen_by(d_pinning_device);
    return {region.host(),
            [size, region, list = d_free_list](uint8_t*) { list->put(size, region); }};
}

} // namespace gr::qec::gpu
