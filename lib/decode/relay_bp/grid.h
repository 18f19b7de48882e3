#pragma once

#include "decode/decoder.h"
#include "gpu/host_memory.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

#include <algorithm>

namespace gr::qec::decode::relay {

/// Hands a batch's shots out to thread blocks. It is all zeros between launches.
struct ticket_counter {
    uint32_t next_shot;
    uint32_t blocks_done;
    unsigned long long busy_nanoseconds;
};

/// One launch of a kernel whose blocks draw shots until none is left.
struct grid {
    uint32_t num_blocks;
    uint32_t num_threads;
    size_t shared_bytes;
    /// Each block has this many words of `scratch`.
    size_t scratch_words;
    uint32_t* scratch;
    ticket_counter* tickets;
    /// In host memory: how long a shot of the last launch kept a block busy.
    uint64_t* nanoseconds_per_shot;
};

/// Leaves room for the few shared variables that a kernel declares itself.
inline bool fits_on_chip(size_t bytes, const gpu::device& device) {
    return bytes + 128 <= device.properties().shared_bytes;
}

/// The plan for such a kernel. A Core is made of the model, as a view into `tables`, and a grid.
template <class Core>
class grid_plan final : public plan {
public:
    using view = decltype(Core::graph);
    using launcher = void (*)(gpu::queue&, const view&, const grid&, const batch&);

    grid_plan(gpu::device& device, gpu::tables tables, const view& graph, const grid& shape,
              size_t blocks_per_processor, launcher kernel, size_t num_edges)
        : d_device(device), d_tables(std::move(tables)), d_view(graph), d_shape(shape),
          d_kernel(kernel) {
        // A shot that is given up takes thousands of times the mean, and holds its batch that long.
        constexpr size_t most_workers = 8;
        // Some milliseconds at low noise, so that launches and the tails of batches cost little.
        constexpr size_t edges_per_batch = size_t{1} << 31;
        const size_t scratch_budget = device.properties().memory_bytes / 16;

        const size_t affordable =
            std::max<size_t>(2, scratch_budget / (4 * shape.scratch_words + 4));
        d_shape.num_blocks =
            std::min(blocks_per_processor * device.properties().num_processors, affordable / 2);
        num_workers = std::min(most_workers, affordable / d_shape.num_blocks);
        batch_shots = std::max(edges_per_batch / (num_edges + 1), size_t{4} * d_shape.num_blocks);
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        return std::make_unique<grid_worker>(*this, most_shots);
    }

    std::any make_core(gpu::tables& memory) const override {
        Core core{d_view, d_shape};
        core.shape.scratch = memory.zeros<uint32_t>(d_shape.scratch_words);
        return core;
    }

private:
    class grid_worker final : public worker {
    public:
        grid_worker(const grid_plan& plan, size_t most_shots)
            : d_plan(plan), d_memory(plan.d_device), d_grid(plan.d_shape) {
            d_grid.num_blocks = std::clamp<size_t>(most_shots, 1, d_grid.num_blocks);
            d_grid.scratch = d_memory.zeros<uint32_t>(d_grid.scratch_words * d_grid.num_blocks);
            d_grid.tickets = d_memory.zeros<ticket_counter>(1);
            d_grid.nanoseconds_per_shot =
                reinterpret_cast<uint64_t*>(d_cost.seen_by(plan.d_device));
        }

        /// A launch holds every multiprocessor until its end, and all other work waits that long.
        size_t most_shots() const override {
            constexpr uint64_t longest_launch = 100'000'000;
            constexpr size_t first_share = 8;
            const uint64_t cost = gpu::detail::peek(*reinterpret_cast<uint64_t*>(d_cost.host()));
            return std::max(cost == 0 ? d_plan.batch_shots / first_share
                                      : longest_launch * d_grid.num_blocks / cost,
                            size_t{4} * d_grid.num_blocks);
        }

        void enqueue(gpu::queue& queue, const batch& shots) override {
            grid launch = d_grid;
            launch.num_blocks = std::clamp<size_t>(shots.num_shots, 1, d_grid.num_blocks);
            d_plan.d_kernel(queue, d_plan.d_view, launch, shots);
        }

    private:
        const grid_plan& d_plan;
        gpu::tables d_memory;
        gpu::shared_region d_cost{sizeof(uint64_t)};
        grid d_grid;
    };

    gpu::device& d_device;
    gpu::tables d_tables;
    view d_view;
    grid d_shape;
    launcher d_kernel;
};

#ifdef __CUDACC__
/// One thread of each block calls this last. The last block clears the counter for the next launch.
__device__ inline void leave(const grid& shape, const batch& shots, uint64_t began) {
    ticket_counter& tickets = *shape.tickets;
    atomicAdd(&tickets.busy_nanoseconds, gpu::detail::nanoseconds() - began);
    __threadfence();
    if (atomicInc(&tickets.blocks_done, gridDim.x - 1) != gridDim.x - 1)
        return;
    tickets.next_shot = 0;
    const uint64_t busy = atomicExch(&tickets.busy_nanoseconds, 0);
    if (shots.num_shots > 1)
        gpu::detail::post(*shape.nanoseconds_per_shot, busy / shots.num_shots + 1);
}
#endif

} // namespace gr::qec::decode::relay
