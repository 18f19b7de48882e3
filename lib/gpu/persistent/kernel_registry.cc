// Implements each device's registry of persistent kernels. A helper is one that only speeds up
// others. The registry has two rules:
// - Persistent kernels take at most half of a GPU's multiprocessors, and helpers at most an eighth,
//   so that other work can always run.
// - While any kernel is registered, memory is not freed at once, because freeing waits for the
//   running time slices. It is freed in bulk, with the kernels paused.

#include "gpu/persistent/kernel_registry.h"

#include "gpu/setup_scope.h"

#include <fmt/format.h>

#include <map>
#include <utility>

namespace gr::qec::gpu {
namespace {

/// Once this many streams are taken, a new kernel joins a group with the same code if there is one.
constexpr size_t max_unshared_streams = 3;
/// A kernel needs one multiprocessor for the running time slice, and one for the next.
constexpr int processors_per_kernel = 2;

/// The deferred frees are carried out when they exceed this many bytes, or the following count.
constexpr size_t max_deferred_bytes = size_t{1} << 30;
constexpr size_t max_deferred_frees = 4096;

/// Returns the number of multiprocessors that all helpers together may take. The host has no
/// helpers.
int helper_capacity(const device& owner) {
    return owner.is_cuda()
               ? std::min<int>(max_helper_processors, owner.properties().num_processors / 8)
               : 0;
}

} // namespace

size_t max_persistent_kernels(const device& on) {
    const int half = on.properties().num_processors / 2;
    constexpr int limit = detail::max_persistent_kernels;
    return on.is_cuda() ? std::min(limit, half / processors_per_kernel) : limit;
}

int num_unreserved_processors(const device& on) {
    const int reserved = processors_per_kernel * static_cast<int>(max_persistent_kernels(on));
    return on.properties().num_processors - helper_capacity(on) - (on.is_cuda() ? reserved : 0);
}

kernel_registry& kernel_registry::of(device& owner) {
    static std::mutex mutex;
    // The registries are never destroyed, just as the devices are not.
    static auto* const registries =
        new std::map<const device*, kernel_registry>(); // as lasting as the devices
    const std::lock_guard lock(mutex);
    return (*registries)[&owner.whole()];
}

/// Returns how many multiprocessors a new helper could take.
size_t kernel_registry::num_spare_helper_processors(device& on) {
    const std::lock_guard lock(d_mutex);
    size_t spare = helper_capacity(on);
    size_t num_helpers = 0;
    for (const reservation& reserved : d_reservations) {
        spare -= reserved.counts_against(on) ? std::min(spare, reserved.num_helper_processors) : 0;
        num_helpers += reserved.num_helper_processors > 0 ? 1 : 0;
    }
    return num_helpers < max_helper_streams ? spare : 0;
}

kernel_group& kernel_registry::add_group(device& on, const detail::persistent_code& code,
                                         bool launches_graphs, size_t num_helper_processors) {
    d_reservations.push_back(
        {&on, std::make_unique<kernel_group>(on, code, launches_graphs), num_helper_processors, 1});
    return *d_reservations.back().group;
}

kernel_group& kernel_registry::reserve(device& on, const detail::persistent_code& code,
                                       bool launches_graphs, size_t num_helper_processors) {
    const std::lock_guard lock(d_mutex);
    if (num_helper_processors > num_spare_helper_processors(on))
        throw std::invalid_argument(on.name() + " has no room for another helper");
    if (num_helper_processors > 0)
        return add_group(on, code, launches_graphs, num_helper_processors);
    size_t num_kernels = 0;
    size_t num_streams = 0;
    // This becomes the group with the fewest kernels among those that could take the new one.
    reservation* smallest = nullptr;
    for (reservation& reserved : d_reservations) {
        if (reserved.num_helper_processors > 0)
            continue;
        num_kernels += reserved.counts_against(on) ? reserved.num_kernels : 0;
        ++num_streams;
        if (reserved.on == &on && reserved.group->can_accept(code, launches_graphs) &&
            (smallest == nullptr || reserved.num_kernels < smallest->num_kernels))
            smallest = &reserved;
    }
    if (num_kernels >= max_persistent_kernels(on))
        throw std::invalid_argument(fmt::format(
            "{} has room for {} persistent kernels, and a device dispatcher is one: use fewer",
            on.name(), max_persistent_kernels(on)));
    if (smallest != nullptr && num_streams >= max_unshared_streams) {
        ++smallest->num_kernels;
        return *smallest->group;
    }
    if (num_streams == max_persistent_streams)
        throw std::invalid_argument(fmt::format(
            "{} has {} streams for persistent kernels, and each graph scheduler and each "
            "kind of kernel takes one: use fewer",
            on.whole().name(), max_persistent_streams));
    return add_group(on, code, launches_graphs, 0);
}

void kernel_registry::unreserve(const kernel_group& group) {
    const std::lock_guard lock(d_mutex);
    d_reservations.remove_if([&](reservation& reserved) {
        return reserved.group.get() == &group && --reserved.num_kernels == 0;
    });
    if (d_reservations.empty())
        flush_deferred_frees();
}

memory kernel_registry::allocate(size_t bytes, const std::function<memory()>& allocator,
                                 bool is_plain) {
    const setup_scope setup;
    std::optional<allocation> result = is_plain ? take_deferred(bytes) : std::nullopt;
    try {
        if (!result)
            result = {allocator(), bytes, is_plain};
    } catch (const std::runtime_error&) {
        const std::lock_guard lock(d_mutex);
        if (d_deferred_frees.empty())
            throw;
        flush_deferred_frees();
        result = {allocator(), bytes, is_plain};
    }
    uint8_t* const address = result->region.get();
    return {address, [this, held = std::move(*result)](uint8_t*) mutable {
                free_or_defer(std::move(held));
            }};
}

/// Lets later plain allocations, which are those of ordinary device memory, take over deferred
/// frees of about their size.
void kernel_registry::reuse_deferred_frees() {
    const std::lock_guard lock(d_mutex);
    d_reuses_frees = true;
}

/// Removes and returns a deferred free that a plain allocation of that size may use, if any.
std::optional<kernel_registry::allocation> kernel_registry::take_deferred(size_t bytes) {
    const std::lock_guard lock(d_mutex);
    auto best = d_deferred_frees.end();
    for (auto each = d_deferred_frees.begin(); d_reuses_frees && each != d_deferred_frees.end();
         ++each)
        if (each->is_plain && each->bytes >= bytes && each->bytes <= 2 * bytes &&
            (best == d_deferred_frees.end() || each->bytes < best->bytes))
            best = each;
    if (best == d_deferred_frees.end())
        return std::nullopt;
    allocation taken = std::move(*best);
    d_deferred_frees.erase(best);
    d_deferred_bytes -= taken.bytes;
    return taken;
}

void kernel_registry::free_or_defer(allocation released) {
    const setup_scope setup;
    std::unique_lock lock(d_mutex);
    if (d_reservations.empty()) {
        lock.unlock();
        return released.region.reset();
    }
    d_deferred_bytes += released.bytes;
    d_deferred_frees.push_back(std::move(released));
    if (d_deferred_bytes > max_deferred_bytes || d_deferred_frees.size() > max_deferred_frees)
        flush_deferred_frees();
}

void kernel_registry::flush_deferred_frees() {
    for (const reservation& reserved : d_reservations)
        reserved.group->set_paused(true);
    d_deferred_bytes = 0;
    std::exchange(d_deferred_frees, {}).clear();
    for (const reservation& reserved : d_reservations)
        reserved.group->set_paused(false);
}

} // namespace gr::qec::gpu
