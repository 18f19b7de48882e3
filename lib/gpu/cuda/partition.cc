// Implements partitions of a GPU with CUDA's green contexts. The driver splits a GPU's
// multiprocessors into small groups, and a partition is a run of consecutive groups.

#include "gpu/cuda/partition.h"

#include "gpu/cuda/driver.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace gr::qec::gpu {
namespace {

/// Looks up a driver function for green contexts, in the form that it has in CUDA 12.5.
#define QEC_GREEN_FUNCTION(name) driver_function<decltype(name)>(#name, 12050)

/// Completes the message "CUDA error while ...".
constexpr std::string_view splitting = "splitting a GPU";

CUdevice driver_device(int index) {
    CUdevice gpu{};
    check_driver(QEC_DRIVER_FUNCTION(cuDeviceGet)(&gpu, index), splitting);
    return gpu;
}

/// Splits the GPU's multiprocessors into the smallest groups that the driver makes. Those that are
/// left over form one last group.
std::vector<CUdevResource> split(CUdevice gpu) {
    CUdevResource all{};
    check_driver(QEC_GREEN_FUNCTION(cuDeviceGetDevResource)(gpu, &all, CU_DEV_RESOURCE_TYPE_SM),
                 splitting);
    unsigned count = all.sm.smCount;
    std::vector<CUdevResource> groups(count);
    CUdevResource remainder{};
    check_driver(QEC_GREEN_FUNCTION(cuDevSmResourceSplitByCount)(groups.data(), &count, &all,
                                                                 &remainder, 0, 1),
                 splitting);
    groups.resize(count);
    if (remainder.type == CU_DEV_RESOURCE_TYPE_SM && remainder.sm.smCount > 0)
        groups.push_back(remainder);
    return groups;
}

/// Returns the GPU's groups. Only the groups of a single split are disjoint, so each GPU is split
/// once and the result is kept.
std::vector<CUdevResource>& groups_on(CUdevice gpu) {
    static std::mutex mutex;
    static auto* const groups_by_gpu = new std::map<CUdevice, std::vector<CUdevResource>>();
    const std::lock_guard lock(mutex);
    std::vector<CUdevResource>& groups = (*groups_by_gpu)[gpu];
    if (groups.empty())
        groups = split(gpu);
    return groups;
}

} // namespace

/// Returns the first multiprocessor of each group on the GPU with this index, followed by the total
/// number of multiprocessors.
std::vector<int> cuda_group_bounds(int index) {
    std::vector<int> bounds{0};
    for (const CUdevResource& group : groups_on(driver_device(index)))
        bounds.push_back(bounds.back() + static_cast<int>(group.sm.smCount));
    return bounds;
}

cuda_partition::cuda_partition(int index, int first, int last) {
    const CUdevice gpu = driver_device(index);
    std::vector<CUdevResource>& groups = groups_on(gpu);
    const std::vector<int> bounds = cuda_group_bounds(index);
    const auto begin = std::ranges::find(bounds, first);
    const auto end = std::ranges::find(bounds, int64_t{last} + 1);
    if (begin >= end || end == bounds.end())
        throw std::invalid_argument(fmt::format(
            "a partition is whole groups of the multiprocessors 0-{}, and groups begin at {}",
            bounds.back() - 1, fmt::join(bounds.begin(), bounds.end() - 1, ", ")));

    CUdevResourceDesc descriptor = nullptr;
    check_driver(QEC_GREEN_FUNCTION(cuDevResourceGenerateDesc)(
                     &descriptor, &groups[begin - bounds.begin()], end - begin),
                 splitting);
    check_driver(QEC_GREEN_FUNCTION(cuGreenCtxCreate)(&d_context, descriptor, gpu,
                                                      CU_GREEN_CTX_DEFAULT_STREAM),
                 splitting);
}

CUstream_st* cuda_partition::make_stream(int priority) const {
    CUstream stream = nullptr;
    check_driver(QEC_GREEN_FUNCTION(cuGreenCtxStreamCreate)(&stream, d_context,
                                                            CU_STREAM_NON_BLOCKING, priority),
                 "creating a stream");
    return stream;
}

} // namespace gr::qec::gpu
