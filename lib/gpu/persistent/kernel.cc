// Implements the owner of a persistent kernel. The constructor checks that the code can run on the
// device, allocates the kernel's memory, and reserves capacity in a kernel group. The group does
// all the launching.

#include "gpu/persistent/kernel.h"

#include "gpu/persistent/kernel_registry.h"

#include <fmt/format.h>

#include <utility>

namespace gr::qec::gpu {
namespace {

/// Throws std::invalid_argument if a thread block cannot have that much shared memory.
void check_scratch(const device& owner, size_t bytes) {
    if (owner.is_cuda() && bytes > owner.properties().shared_bytes)
        throw std::invalid_argument(
            fmt::format("a persistent kernel needs {} bytes of shared memory, but {} has {}: use "
                        "smaller slots",
                        bytes, owner.name(), owner.properties().shared_bytes));
}

} // namespace

persistent_kernel::persistent_kernel(device& owner, const detail::persistent_code& code,
                                     options config)
    : d_device(owner) {
    if (code.abi_version != detail::persistent_abi_version)
        throw std::invalid_argument(code.run_on_host == nullptr
                                        ? "a persistent kernel has no code"
                                        : "a module's kernel was built for another release of "
                                          "gr-qec: build the module again");
    if (owner.is_cuda() && code.launch == nullptr)
        throw std::invalid_argument(
            fmt::format("a kernel that nvcc did not compile cannot run on {}", owner.name()));
    check_scratch(owner, config.scratch_bytes);
    // A GPU needs a counter of finished time slices, and has its scratch in shared memory. The host
    // needs only the scratch.
    d_memory = owner.allocate(owner.is_cuda() ? sizeof(uint64_t) : config.scratch_bytes);
    d_entry = {reinterpret_cast<detail::control_block*>(d_control.host()),
               {reinterpret_cast<detail::control_block*>(d_control.seen_by(owner)),
                config.launches_graphs ? nullptr : reinterpret_cast<uint64_t*>(d_memory.get()), 0},
               config.scratch_bytes,
               d_memory.get(),
               std::move(config.on_error)};
    d_group = &kernel_registry::of(owner).reserve(owner, code, config.launches_graphs,
                                                  config.helper_processors);
}

queued_slices persistent_kernel::replace_arguments(const void* arguments, size_t scratch_bytes) {
    check_scratch(d_device, scratch_bytes);
    memory kept = d_device.is_cuda() ? d_memory : d_device.allocate(scratch_bytes);
    queued_slices old = d_group->replace_arguments(d_entry, arguments, scratch_bytes, kept.get());
    old.host_scratch = std::exchange(d_memory, std::move(kept));
    return old;
}

persistent_kernel::~persistent_kernel() {
    try {
        stop();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): only stop() reports errors
    }
    kernel_registry::of(d_device).unreserve(*d_group);
}

} // namespace gr::qec::gpu
