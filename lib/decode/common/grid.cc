#include "decode/common/grid.h"

#include "gpu/host_memory.h"

#include <algorithm>

namespace gr::qec::decode {

class grid_plan::grid_worker final : public worker {
public:
    grid_worker(const grid_plan& plan, size_t most_shots)
        : d_plan(plan), d_memory(plan.d_device), d_grid(plan.d_shape) {
        d_grid.num_blocks = std::clamp<size_t>(most_shots, 1, d_grid.num_blocks);
        d_grid.scratch = d_memory.zeros<uint32_t>(d_grid.scratch_words * d_grid.num_blocks);
        d_grid.tickets = d_memory.zeros<ticket_counter>(1);
        d_grid.nanoseconds_per_shot = reinterpret_cast<uint64_t*>(d_cost.seen_by(plan.d_device));
    }

    /// A launch holds every multiprocessor until its end, and all other work waits that long.
    size_t most_shots() const override {
        constexpr uint64_t longest_launch = 100'000'000;
        constexpr size_t first_share = 32;
        const uint64_t cost =
            gpu::detail::load_relaxed(*reinterpret_cast<uint64_t*>(d_cost.host()));
        return std::max(cost == 0 ? d_plan.batch_shots / first_share
                                  : longest_launch * d_grid.num_blocks / cost,
                        size_t{4} * d_grid.num_blocks);
    }

    void enqueue(gpu::queue& queue, const batch& shots) override {
        grid shape = d_grid;
        shape.num_blocks = std::clamp<size_t>(shots.num_shots, 1, d_grid.num_blocks);
        d_plan.launch(queue, shape, shots);
    }

private:
    const grid_plan& d_plan;
    gpu::arena d_memory;
    gpu::shared_region d_cost{sizeof(uint64_t)};
    grid d_grid;
};

std::unique_ptr<worker> grid_plan::make_worker(size_t most_shots) const {
    return std::make_unique<grid_worker>(*this, most_shots);
}

void grid_plan::set_shape(const grid& shape, size_t num_edges) {
    // A shot that is given up takes thousands of times the mean, and holds its batch that long.
    constexpr size_t most_workers = 8;
    // Some milliseconds at low noise, so that launches and the tails of batches cost little.
    constexpr size_t edges_per_processor = size_t{1} << 25;
    const size_t edges_per_batch = edges_per_processor * d_device.properties().num_processors;
    const size_t scratch_budget = d_device.properties().memory_bytes / 16;

    const size_t affordable = std::max<size_t>(2, scratch_budget / (4 * shape.scratch_words + 4));
    d_shape = shape;
    d_shape.num_blocks = std::min<size_t>(shape.num_blocks, affordable / 2);
    num_workers = std::min(most_workers, affordable / d_shape.num_blocks);
    constexpr size_t least_cost_in_edges = 1 << 10;
    batch_shots = std::max(edges_per_batch / (num_edges + least_cost_in_edges),
                           size_t{4} * d_shape.num_blocks);
}

grid grid_plan::one_block(gpu::arena& memory) const {
    grid shape = d_shape;
    shape.scratch = memory.zeros<uint32_t>(shape.scratch_words);
    return shape;
}

} // namespace gr::qec::decode
