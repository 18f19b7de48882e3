#include "decode/bp/simd/plan.h"

#include "decode/api/host_threads.h"
#include "decode/bp/simd/lane_decoder.h"

#include <fmt/format.h>

#include <thread>

namespace gr::qec::decode::bp {
namespace simd {
namespace {

/// For each thread. It also keeps places below 2^24, where floats are exact.
constexpr size_t most_state_bytes = size_t{128} << 20;
/// About a tenth of a second at low noise.
constexpr size_t batch_edges_per_thread = 1 << 26;
/// A shot that runs all its legs takes as long as many batches, and holds up its own.
constexpr size_t batches_in_flight = 16;

/// The threads that serve a pool.
class crew {
public:
    crew(const problem& problem, sweeper kernel) : d_shared(problem, kernel) {}
    ~crew() { d_shared.pool.close(); }

    void grow_to(size_t num_threads) {
        const std::lock_guard lock(d_mutex);
        while (d_threads.size() < num_threads)
            d_threads.emplace_back(
                [own = std::make_unique<lane_decoder>(d_shared)] { own->serve(); });
    }

    shot_pool& pool() { return d_shared.pool; }

private:
    common d_shared;
    std::mutex d_mutex;
    std::vector<std::jthread> d_threads;
};

class lanes_worker final : public worker {
public:
    explicit lanes_worker(shot_pool& pool) : d_pool(pool) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] { d_pool.offer(shots); });
    }

private:
    shot_pool& d_pool;
};

class lanes_plan final : public plan_with_core {
public:
    lanes_plan(std::unique_ptr<plan> plain, const problem& problem, sweeper kernel, size_t threads)
        : d_plain(std::move(plain)), d_crew(std::make_unique<crew>(problem, kernel)),
          d_threads(threads) {
        method = fmt::format("{}, batches in {} lanes of {}", d_plain->method, kernel.num_lanes,
                             kernel.instructions);
        num_workers = batches_in_flight;
        batch_shots =
            threads * (kernel.num_lanes + batch_edges_per_thread / (problem.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t most_shots) const override {
        // A lone shot would fill one lane, and pay for a trip to another thread.
        if (most_shots == 1)
            return d_plain->make_worker(most_shots);
        d_crew->grow_to(std::min(d_threads, most_shots));
        return std::make_unique<lanes_worker>(d_crew->pool());
    }

    std::unique_ptr<core_holder> make_core(const batch& one_shot) const override {
        return core_of(*d_plain, one_shot);
    }

private:
    const std::unique_ptr<plan> d_plain;
    const std::unique_ptr<crew> d_crew;
    const size_t d_threads;
};

} // namespace
} // namespace simd

std::unique_ptr<plan> make_lanes_plan(std::unique_ptr<plan> plain, const problem& problem,
                                      const parameter_set& parameters) {
    const simd::sweeper kernel = simd::best_sweeper();
    const size_t bytes = simd::lane_state::bytes_for(problem, kernel.num_lanes);
    if (bytes <= simd::most_state_bytes)
        return std::make_unique<simd::lanes_plan>(std::move(plain), problem, kernel,
                                                  num_threads(parameters));
    plain->method +=
        fmt::format(", a shot at a time, because vectors would take {} MiB a thread", bytes >> 20);
    return plain;
}

} // namespace gr::qec::decode::bp
