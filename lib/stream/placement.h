// This file declares how blocks open the devices that their `device` option names.

#pragma once

#include "gpu/placement.h"
#include "stream/flowgraph_state.h"

namespace gr::qec::stream {

/// Opens the devices of a comma-separated list, as gpu::open_members() does. The first time that a
/// process opens "auto", it also logs which device that is.
std::vector<gpu::device*> open_members(const std::string& placement);

/// Opens the device of a block that uses only one. Given a mesh, that is the first member.
inline gpu::device& open_device(const std::string& placement) {
    return *open_members(placement).front();
}

/// Records that `block` runs on `device`. It logs a warning if that shares multiprocessors with a
/// different device of the same flowgraph, as overlapping partitions do. Call it from
/// check_topology().
void register_device_use(flowgraph_state& flowgraph, const gr::block& block, gpu::device& device);

} // namespace gr::qec::stream
