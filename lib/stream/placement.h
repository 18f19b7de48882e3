#pragma once

#include "gpu/placement.h"
#include "stream/graph_state.h"

namespace gr::qec::stream {

/// As gpu::open_members(). The first "auto" of a process logs what it chose.
std::vector<gpu::device*> open_members(const std::string& placement);

/// Where a block that uses one device runs: of a mesh, on the first member.
inline gpu::device& open_device(const std::string& placement) {
    return *open_members(placement).front();
}

/// For check_topology(). Warns if a partition of the flowgraph is not to itself.
void occupy(graph_state& graph, const gr::block& block, gpu::device& device);

} // namespace gr::qec::stream
