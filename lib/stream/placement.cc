// This file opens the devices that blocks name, and logs what a user should know about them: which
// device "auto" chose, and whether two devices of one flowgraph share multiprocessors.

#include "stream/placement.h"

#include "stream/log.h"

#include <gnuradio/block.h>

#include <fmt/format.h>

namespace gr::qec::stream {
namespace {

/// The alias of the first block on each device that a flowgraph uses.
struct device_users {
    std::map<gpu::device*, std::string> of_device;
};

} // namespace

std::vector<gpu::device*> open_members(const std::string& placement) {
    std::vector<gpu::device*> members = gpu::open_members(placement);
    static std::once_flag logged;
    if (placement == "auto")
        std::call_once(logged, [&device = *members.front()] {
            log("qec", spdlog::level::info,
                fmt::format("device auto is {} ({})", device.name(),
                            device.is_cuda() ? device.properties().description
                                             : gpu::cuda_devices().why_none));
        });
    return members;
}

void register_device_use(flowgraph_state& flowgraph, const gr::block& block, gpu::device& device) {
    std::map<gpu::device*, std::string>& users = flowgraph.get_or_create<device_users>()->of_device;
    if (!users.emplace(&device, block.alias()).second)
        return;
    for (const auto& [other, user] : users)
        if (gpu::overlap(device, *other))
            log("qec", spdlog::level::warn,
                fmt::format("{} on {} and {} on {} share multiprocessors, so neither is isolated",
                            block.alias(), device.name(), user, other->name()));
}

} // namespace gr::qec::stream
