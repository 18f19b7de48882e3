// Implements the owner of a persistent kernel. The constructor checks that the code can run on the
// device, allocates the kernel's memory, and reserves capacity in a kernel group. The group does
// all the launching.

#include "gpu/persistent/kernel.h"

#include "gpu/persistent/kernel_registry.h"

#include <fmt/format.h>

namespace gr::qec::gpu {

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
    if (owner.is_cuda() && config.scratch_bytes > owner.properties().shared_bytes)
        throw std::invalid_argument(
            fmt::format("a persistent kernel needs {} bytes of shared memory, but {} has {}: use "
                        "smaller slots",
                        config.scratch_bytes, owner.name(), owner.properties().shared_bytes));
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

persistent_kernel::~persistent_kernel() {
    try {
        stop();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): only stop() reports errors
    }
    kernel_registry::of(d_device).unreserve(*d_group);
}

} // namespace gr::qec::gpu
