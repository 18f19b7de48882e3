// Puts a routing table on a device. It uploads the hash table, allocates a message queue for each
// named persistent kernel, and starts and stops those kernels.

#include "ring/dispatch/device_table.h"

#include <fmt/format.h>

#include <bit>

namespace gr::qec::ring::detail {
namespace {

constexpr uint64_t max_queue_bytes = uint64_t{1} << 30;

/// Uploads a kernel's name and allocates its empty queue. The caller fills in the control block.
/// Throws std::invalid_argument if the queue would hold nothing or be too large.
kernel_entry entry_of(const named_kernel& kernel, gpu::arena& memory) {
    if (kernel.capacity == 0 ||
        uint64_t{kernel.capacity} * (sizeof(message_cell) + kernel.message_bytes) > max_queue_bytes)
        throw std::invalid_argument(fmt::format(
            "the queue of '{}' must hold a message and be at most 1 GiB, not {} of {} bytes",
            kernel.name, kernel.capacity, kernel.message_bytes));
    const char* name = kernel.name.c_str();
    kernel_entry entry{.name = memory.upload(std::vector(name, name + kernel.name.size() + 1)),
                       .capacity_bits = static_cast<uint32_t>(std::bit_width(kernel.capacity - 1)),
                       .message_bytes = kernel.message_bytes};
    entry.queue = memory.zeros<uint8_t>(message_queue{entry}.bytes());
    return entry;
}

} // namespace

std::vector<std::string> names_of(const std::vector<named_kernel>& kernels) {
    std::vector<std::string> names(kernels.size());
    std::ranges::transform(kernels, names.begin(), &named_kernel::name);
    return names;
}

device_table::device_table(gpu::device& device, const std::vector<named_kernel>& kernels,
                           const std::vector<named_route>& routes,
                           const gpu::error_handler& on_error)
    : d_memory(device), d_names(names_of(kernels)) {
    const std::vector<bucket> buckets = build_buckets(routes, d_names);
    std::vector<kernel_entry> entries;
    for (const named_kernel& kernel : kernels) {
        d_kernels.push_back(std::make_unique<gpu::persistent_kernel>(
            device, kernel.kernel.code, gpu::persistent_kernel::options{.on_error = on_error}));
        entries.push_back(entry_of(kernel, d_memory));
        entries.back().control = d_kernels.back()->control_on_device();
    }
    d_view = {d_memory.upload(buckets), static_cast<uint32_t>(buckets.size() - 1),
              d_memory.upload(entries), static_cast<uint32_t>(entries.size())};
    for (uint32_t index = 0; index < kernels.size(); ++index)
        d_arguments.push_back({d_view, index, d_memory.upload(kernels[index].kernel.object)});
}

void device_table::start() {
    for (size_t index = 0; index < d_kernels.size(); ++index)
        d_kernels[index]->start(&d_arguments[index]);
}

void device_table::stop() {
    // All are asked to stop before any is waited for, so that they end side by side.
    for (const auto& kernel : d_kernels)
        kernel->request_stop();
    for (const auto& kernel : d_kernels)
        kernel->stop();
}

gpu::persistent_kernel& device_table::kernel(const std::string& name) const {
    const auto found = std::ranges::find(d_names, name);
    if (found == d_names.end())
        throw std::invalid_argument(fmt::format("there is no kernel named '{}'", name));
    return *d_kernels[found - d_names.begin()];
}

} // namespace gr::qec::ring::detail
