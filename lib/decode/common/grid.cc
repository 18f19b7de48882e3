// Implements the workers of kernels whose blocks take shots from a work counter, and chooses how
// many workers there are and how large their batches are.

#include "decode/common/grid.h"

#include "gpu/host_memory.h"

#include <algorithm>

namespace gr::qec::decode {

/// Owns the scratch memory and the work counter of one batch in flight.
class grid_plan::grid_worker final : public worker {
public:
    grid_worker(const grid_plan& plan, size_t max_shots)
        : d_plan(plan), d_arena(plan.d_device), d_grid(plan.d_config) {
        d_grid.num_blocks = std::clamp<size_t>(max_shots, 1, d_grid.num_blocks);
        d_grid.scratch = d_arena.zeros<uint32_t>(d_grid.scratch_words * d_grid.num_blocks);
        d_grid.counter = d_arena.zeros<work_counter>(1);
        d_grid.nanoseconds_per_shot =
            reinterpret_cast<uint64_t*>(d_shot_time.seen_by(plan.d_device));
    }

    /// Limits a launch to about 100 ms, judged by the last one, because it holds every
    /// multiprocessor until its end and all other work waits that long. The first batch is small,
    /// since nothing has been measured yet.
    size_t most_shots() const override {
        constexpr uint64_t max_launch_nanoseconds = 100'000'000;
        constexpr size_t first_batch_divisor = 32;
        const uint64_t shot_time =
            gpu::detail::load_relaxed(*reinterpret_cast<uint64_t*>(d_shot_time.host()));
        return std::max(shot_time == 0 ? d_plan.batch_shots / first_batch_divisor
                                       : max_launch_nanoseconds * d_grid.num_blocks / shot_time,
                        size_t{4} * d_grid.num_blocks);
    }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        grid config = d_grid;
        config.num_blocks = std::clamp<size_t>(shots.num_shots, 1, d_grid.num_blocks);
        d_plan.launch(queue, config, shots);
    }

private:
    const grid_plan& d_plan;
    gpu::arena d_arena;
    /// The host memory behind the grid's `nanoseconds_per_shot`.
    gpu::shared_region d_shot_time{sizeof(uint64_t)};
    grid d_grid;
};

std::unique_ptr<worker> grid_plan::make_worker(size_t max_shots) const {
    return std::make_unique<grid_worker>(*this, max_shots);
}

/// Records the kernel's dimensions, in which `num_blocks` is the number that the device holds at
/// once.
void grid_plan::set_grid(const grid& config, size_t num_edges) {
    // A shot that is given up takes thousands of times the mean, and holds up its batch for that
    // long. Several workers keep the GPU busy meanwhile.
    constexpr size_t max_workers = 8;
    // A batch of this size takes some milliseconds at low noise, so that launches and the tails of
    // batches cost little.
    constexpr size_t edges_per_processor = size_t{1} << 25;
    const size_t edges_per_batch = edges_per_processor * d_device.properties().num_processors;
    const size_t scratch_budget = d_device.properties().memory_bytes / 16;

    // This is the number of blocks, over all workers, whose scratch memory fits the budget.
    const size_t max_total_blocks =
        std::max<size_t>(2, scratch_budget / (4 * config.scratch_words + 4));
    d_config = config;
    d_config.num_blocks = std::min<size_t>(config.num_blocks, max_total_blocks / 2);
    num_workers = std::min(max_workers, max_total_blocks / d_config.num_blocks);
    constexpr size_t shot_overhead_in_edges = 1 << 10;
    batch_shots = std::max(edges_per_batch / (num_edges + shot_overhead_in_edges),
                           size_t{4} * d_config.num_blocks);
}

/// Returns the dimensions with new scratch memory for a single block, as a device decoder needs.
grid grid_plan::single_block_grid(gpu::arena& memory) const {
    grid config = d_config;
    config.scratch = memory.zeros<uint32_t>(config.scratch_words);
    return config;
}

} // namespace gr::qec::decode
