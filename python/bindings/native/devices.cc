// Binds the queries about devices. None of this is public.

#include "native.h"

#include "gpu/jit/compiled_kernel.h"
#include "gpu/placement.h"
#include "util/cpu_cores.h"
#include "util/portable.h"

namespace gr::qec::bindings {
namespace {

/// Returns a dictionary for each device of the placement. With no placement, it describes every GPU
/// and then the host.
py::list describe_devices(const std::optional<std::string>& placement) {
    std::vector<gpu::device*> members;
    for (int index = 0; !placement && index < gpu::cuda_devices().count; ++index)
        members.push_back(&gpu::open_device("cuda:" + std::to_string(index)));
    for (gpu::device* device : gpu::open_members(placement.value_or("host")))
        members.push_back(device);
    py::list devices;
    for (const gpu::device* device : members) {
        const gpu::device_properties& properties = device->properties();
        devices.append(py::dict("name"_a = device->name(), "description"_a = properties.description,
                                "processors"_a = properties.num_processors,
                                "memory_bytes"_a = properties.memory_bytes));
    }
    return devices;
}

} // namespace

void bind_devices(py::module_& module) {
    module.def("why_no_gpu", [] { return gpu::cuda_devices().why_none; });
    module.def(
        "device_name",
        [](const std::string& placement) {
            return gpu::placement_of(gpu::open_members(placement));
        },
        "placement"_a);
    module.def("devices", &describe_devices, "placement"_a = py::none());
    module.def(
        "partition_bounds",
        [](const std::string& device) { return gpu::partition_bounds(gpu::open_device(device)); },
        "device"_a);
    module.def("num_cores", &util::num_cores);
    module.attr("built_with_cuda") = util::with_cuda;
    module.def("why_no_nvrtc", []() -> std::string {
        if constexpr (util::with_cuda)
            return gpu::why_no_compiler();
        return "this build has no CUDA";
    });
}

} // namespace gr::qec::bindings
