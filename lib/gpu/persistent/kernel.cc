#include "gpu/persistent/kernel.h"

#include "gpu/persistent/residency.h"

#include <fmt/format.h>

namespace gr::qec::gpu {

resident::resident(device& owner, const detail::resident_code& code, options how)
    : d_device(owner) {
    if (code.layout != detail::resident_layout)
        throw std::invalid_argument(code.run_on_host == nullptr
                                        ? "a resident kernel has no code"
                                        : "a module's kernel was built for another release of "
                                          "gr-qec: build the module again");
    if (owner.is_cuda() && code.launch == nullptr)
        throw std::invalid_argument(
            fmt::format("a kernel that nvcc did not compile cannot run on {}", owner.name()));
    if (owner.is_cuda() && how.scratch_bytes > owner.properties().shared_bytes)
        throw std::invalid_argument(
            fmt::format("a resident kernel needs {} bytes of shared memory, but {} has {}: use "
                        "smaller slots",
                        how.scratch_bytes, owner.name(), owner.properties().shared_bytes));
    d_memory = owner.allocate(owner.is_cuda() ? sizeof(uint64_t) : how.scratch_bytes);
    d_member = {reinterpret_cast<detail::control_block*>(d_control.host()),
                {reinterpret_cast<detail::control_block*>(d_control.seen_by(owner)),
                 how.fires_graphs ? nullptr : reinterpret_cast<uint64_t*>(d_memory.get()), 0},
                how.scratch_bytes,
                d_memory.get(),
                std::move(how.on_error)};
    d_crew = &residency::of(owner).admit(owner, code, how.fires_graphs, how.helper_processors);
}

resident::~resident() {
    try {
        stop();
    } catch (const std::exception&) { // NOLINT(bugprone-empty-catch): stop() is for those who ask
    }
    residency::of(d_device).dismiss(*d_crew);
}

} // namespace gr::qec::gpu
