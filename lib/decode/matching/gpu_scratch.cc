// Shares a budget of device memory among the workspaces of one worker. A workspace is the scratch
// memory in which a warp matches one shot. Each thread block has a small one, and all share a few
// large spare ones for the shots that outgrow it. The table search looks up the distances between
// detection events in a table, while the local search grows a region around each event through the
// graph.

#include "decode/matching/gpu_scratch.h"

namespace gr::qec::decode::matching {
namespace {

/// The most memory for one worker's usual workspaces, and for its spare ones.
constexpr size_t max_grid_bytes = size_t{512} << 20;
constexpr size_t max_spare_bytes = size_t{32} << 20;

/// Returns how many workspaces of that size fit in the budget, from 1 to `max_count`. A small GPU
/// has a smaller budget.
uint32_t count_within(size_t budget, size_t bytes, size_t max_count, const gpu::device& device) {
    return std::clamp<size_t>(std::min(budget, device.properties().memory_bytes / 32) / bytes, 1,
                              max_count);
}

} // namespace

/// Returns a copy with memory of its own from the arena, for at most that many shots at once.
gpu_scratch gpu_scratch::allocated(gpu::arena& memory, size_t max_shots) const {
    gpu_scratch result = *this;
    result.spares.count = std::min<size_t>(spares.count, max_shots);
    result.spares.memory = memory.zeros<uint8_t>(result.spares.count * spares.layout.total_bytes());
    result.spares.locks = memory.zeros<uint32_t>(result.spares.count);
    result.grid.num_blocks = std::min<size_t>(grid.num_blocks, max_shots);
    if (grid.num_blocks > 0)
        result.grid.counter = memory.zeros<work_counter>(1);
    if (grid.layout.large_bytes > 0)
        result.grid.workspaces =
            memory.zeros<uint8_t>(result.grid.num_blocks * grid.layout.large_bytes);
    return result;
}

/// Returns the sizes, without memory, for a kernel of the table search.
gpu_scratch plan_spares(const workspace_layout& full, const gpu::device& device) {
    constexpr size_t max_per_processor = 4;
    return {.spares = {full, count_within(max_spare_bytes, full.total_bytes(),
                                          max_per_processor * device.properties().num_processors,
                                          device)}};
}

/// Returns the sizes, without memory, for a kernel of the local search.
gpu_scratch plan_search(const workspace_layout& usual, const workspace_layout& full,
                        const gpu::device& device,
                        const std::function<size_t(size_t)>& blocks_per_processor) {
    // With more shared memory than this in each block, too few would fit.
    constexpr size_t max_shared_bytes = 40 << 10;
    const size_t num_processors = device.properties().num_processors;
    if (usual.small_bytes > max_shared_bytes) {
        const uint32_t count = count_within(max_grid_bytes, full.total_bytes(),
                                            blocks_per_processor(0) * num_processors, device);
        return {{.num_blocks = count}, {full, count}};
    }
    gpu_scratch scratch = plan_spares(full, device);
    scratch.grid = {usual,
                    count_within(max_grid_bytes, usual.large_bytes,
                                 blocks_per_processor(usual.small_bytes) * num_processors, device)};
    return scratch;
}

} // namespace gr::qec::decode::matching
