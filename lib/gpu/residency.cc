#include "gpu/residency.h"

#include "gpu/resident.h"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace gr::qec::gpu {
namespace {

/// The hardware queues that the stream pool leaves.
constexpr int resident_streams = 8;
/// One for the shift that runs, and one for its successor.
constexpr int processors_per_kernel = 2;

constexpr size_t most_piled_bytes = size_t{1} << 30;
constexpr size_t most_piled_regions = 4096;

int room_on(const device& owner) {
    const int half = owner.properties().num_processors / 2;
    return owner.is_cuda() ? std::min(resident_streams, half / processors_per_kernel)
                           : resident_streams;
}

} // namespace

residency::residency(const device& owner)
    : d_name(owner.name()), d_most_kernels(room_on(owner)),
      d_num_other_processors(owner.properties().num_processors -
                             (owner.is_cuda() ? processors_per_kernel * room_on(owner) : 0)) {}

residency& residency::of(const device& owner) {
    static std::mutex mutex;
    static auto* const all = new std::map<const device*, residency>(); // as lasting as the devices
    const std::lock_guard lock(mutex);
    return all->try_emplace(&owner, owner).first->second;
}

void residency::admit(resident& kernel) {
    const std::lock_guard lock(d_mutex);
    if (d_kernels.size() == d_most_kernels)
        throw std::invalid_argument(fmt::format(
            "{} has room for {} resident kernels, and a device dispatcher is one: use fewer",
            d_name, d_most_kernels));
    d_kernels.insert(&kernel);
}

void residency::dismiss(resident& kernel) {
    const std::lock_guard lock(d_mutex);
    d_kernels.erase(&kernel);
    if (d_kernels.empty())
        release_pile();
}

memory residency::allocate(size_t bytes, const std::function<memory()>& take) {
    memory region;
    try {
        region = take();
    } catch (const std::runtime_error&) {
        const std::lock_guard lock(d_mutex);
        if (d_pile.empty())
            throw;
        release_pile();
        region = take();
    }
    return {region.get(), [this, region, bytes](uint8_t*) mutable { retire(region, bytes); }};
}

void residency::retire(memory& region, size_t bytes) {
    std::unique_lock lock(d_mutex);
    if (d_kernels.empty()) {
        lock.unlock();
        return region.reset();
    }
    d_pile.push_back(std::move(region));
    d_pile_bytes += bytes;
    if (d_pile_bytes > most_piled_bytes || d_pile.size() > most_piled_regions)
        release_pile();
}

void residency::release_pile() {
    for (resident* kernel : d_kernels)
        kernel->set_parked(true);
    d_pile_bytes = 0;
    std::exchange(d_pile, {}).clear();
    for (resident* kernel : d_kernels)
        kernel->set_parked(false);
}

} // namespace gr::qec::gpu
