// Functions on placements, which are the texts that name devices. A mesh's placement is a list of
// its members' names, with commas, such as "cuda:0/0-7,cuda:0/8-".

#pragma once

#include "gpu/device.h"

namespace gr::qec::gpu {

/// Opens each device of the list, as open_device() does. A device may appear several times.
QEC_API std::vector<device*> open_members(const std::string& placement);

/// Splits the list into names, without opening any device. Throws std::invalid_argument only for a
/// list that no machine could open.
QEC_API std::vector<std::string> member_names(const std::string& placement);

/// Returns the list from which open_members() opens these devices.
QEC_API std::string placement_of(const std::vector<device*>& members);

/// Returns the multiprocessors at which a partition of the device's GPU can begin, followed by the
/// GPU's number of multiprocessors. The result is empty for the host.
QEC_API std::vector<int> partition_bounds(device& owner);

/// Returns whether these are two different devices that have a multiprocessor in common.
bool overlap(device& one, device& other);

/// Returns whether this build could use a GPU and NVIDIA's driver is installed. Unlike
/// cuda_devices(), it does not start the driver, which takes some tenths of a second.
QEC_API bool has_cuda_driver();

} // namespace gr::qec::gpu
