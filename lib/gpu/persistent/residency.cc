#include "gpu/persistent/residency.h"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace gr::qec::gpu {
namespace {

/// Once this many are taken, a kernel joins others of its code.
constexpr size_t lone_streams = 3;
/// One for the shift that runs, and one for its successor.
constexpr int processors_per_kernel = 2;

constexpr size_t most_piled_bytes = size_t{1} << 30;
constexpr size_t most_piled_regions = 4096;

int helper_room_on(const device& owner) {
    return owner.is_cuda() ? std::min<int>(helper_processors, owner.properties().num_processors / 8)
                           : 0;
}

} // namespace

size_t most_resident_kernels(const device& on) {
    const int half = on.properties().num_processors / 2;
    constexpr int most = detail::most_resident_kernels;
    return on.is_cuda() ? std::min(most, half / processors_per_kernel) : most;
}

int num_other_processors(const device& on) {
    const int resident = processors_per_kernel * static_cast<int>(most_resident_kernels(on));
    return on.properties().num_processors - helper_room_on(on) - (on.is_cuda() ? resident : 0);
}

residency& residency::of(device& owner) {
    static std::mutex mutex;
    static auto* const all = new std::map<const device*, residency>(); // as lasting as the devices
    const std::lock_guard lock(mutex);
    return (*all)[&owner.whole()];
}

size_t residency::num_spare_helper_processors(device& on) {
    const std::lock_guard lock(d_mutex);
    size_t spare = helper_room_on(on);
    size_t num_helpers = 0;
    for (const booking& each : d_crews) {
        spare -= each.takes_room_of(on) ? std::min(spare, each.as_helper_on) : 0;
        num_helpers += each.as_helper_on > 0 ? 1 : 0;
    }
    return num_helpers < helper_streams ? spare : 0;
}

crew& residency::book(device& on, const detail::resident_code& code, bool fires_graphs,
                      size_t as_helper_on) {
    d_crews.push_back({&on, std::make_unique<crew>(on, code, fires_graphs), as_helper_on, 1});
    return *d_crews.back().taken;
}

crew& residency::admit(device& on, const detail::resident_code& code, bool fires_graphs,
                       size_t as_helper_on) {
    const std::lock_guard lock(d_mutex);
    if (as_helper_on > num_spare_helper_processors(on))
        throw std::invalid_argument(on.name() + " has no room for another helper");
    if (as_helper_on > 0)
        return book(on, code, fires_graphs, as_helper_on);
    size_t num_kernels = 0;
    size_t num_streams = 0;
    booking* smallest = nullptr;
    for (booking& each : d_crews) {
        if (each.as_helper_on > 0)
            continue;
        num_kernels += each.takes_room_of(on) ? each.num_kernels : 0;
        ++num_streams;
        if (each.on == &on && each.taken->could_take(code, fires_graphs) &&
            (smallest == nullptr || each.num_kernels < smallest->num_kernels))
            smallest = &each;
    }
    if (num_kernels >= most_resident_kernels(on))
        throw std::invalid_argument(fmt::format(
            "{} has room for {} resident kernels, and a device dispatcher is one: use fewer",
            on.name(), most_resident_kernels(on)));
    if (smallest != nullptr && num_streams >= lone_streams) {
        ++smallest->num_kernels;
        return *smallest->taken;
    }
    if (num_streams == resident_streams)
        throw std::invalid_argument(
            fmt::format("{} has {} streams for resident kernels, and each graph scheduler and each "
                        "kind of kernel takes one: use fewer",
                        on.whole().name(), resident_streams));
    return book(on, code, fires_graphs, 0);
}

void residency::dismiss(const crew& from) {
    const std::lock_guard lock(d_mutex);
    d_crews.remove_if(
        [&](booking& each) { return each.taken.get() == &from && --each.num_kernels == 0; });
    if (d_crews.empty())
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
    if (d_crews.empty()) {
        lock.unlock();
        return region.reset();
    }
    d_pile.push_back(std::move(region));
    d_pile_bytes += bytes;
    if (d_pile_bytes > most_piled_bytes || d_pile.size() > most_piled_regions)
        release_pile();
}

void residency::release_pile() {
    for (const booking& each : d_crews)
        each.taken->set_parked(true);
    d_pile_bytes = 0;
    std::exchange(d_pile, {}).clear();
    for (const booking& each : d_crews)
        each.taken->set_parked(false);
}

} // namespace gr::qec::gpu
