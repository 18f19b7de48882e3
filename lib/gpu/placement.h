#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// The devices of a list with commas, each as open_device() takes it. One may come several times.
QEC_API std::vector<device*> open_members(const std::string& placement);

/// Their names. It opens none, and throws only for a list that no machine could open.
QEC_API std::vector<std::string> member_names(const std::string& placement);

/// The list that opens them.
QEC_API std::string placement_of(const std::vector<device*>& members);

/// The multiprocessors at which a partition of its GPU can begin, and then their number. Empty for
/// the host.
QEC_API std::vector<int> partition_bounds(device& owner);

/// Whether they are two devices with a multiprocessor in common.
bool overlap(device& one, device& other);

} // namespace gr::qec::gpu
