// The plan of the SIMD implementation of Relay-BP. All its workers submit their batches to one pool
// of shots, from which one set of threads fills its SIMD lanes.

#include "decode/bp/simd/plan.h"

#include "decode/bp/simd/lane_decoder.h"
#include "decode/common/host_threads.h"
#include "util/resource_limits.h"

#include <fmt/format.h>

#include <mutex>

namespace gr::qec::decode::bp {
namespace simd {
namespace {

/// The most memory that one thread's state may take. It also keeps column positions below 2^24,
/// where floats are exact.
constexpr size_t max_state_bytes = size_t{128} << 20;
/// A batch of this size takes about a tenth of a second at low noise.
constexpr size_t batch_edges_per_thread = 1 << 26;
/// A shot that runs all its legs takes as long as many batches, and holds up its own batch. This
/// many batches keep the lanes full meanwhile.
constexpr size_t batches_in_flight = 16;

/// The threads that decode the shots of all of a plan's workers.
class simd_threads {
public:
    simd_threads(const problem& problem, sweeper kernel, size_t max_threads)
        : d_shared(problem, kernel), d_decoders(max_threads), d_threads(max_threads) {}

    /// Allocates every thread's state and starts the first thread, so that decode() cannot fail.
    void prepare() {
        std::call_once(d_prepared, [this] {
            for (std::unique_ptr<lane_decoder>& decoder : d_decoders)
                decoder = std::make_unique<lane_decoder>(d_shared);
            d_threads.post([](size_t /*thread*/) {});
        });
    }

    /// Decodes a batch, and returns when it is finished.
    void decode(const batch& shots) {
        d_shared.pool.submit(shots, [&] {
            for (size_t task = 0; task < std::min(num_to_do(shots), d_decoders.size()); ++task)
                d_threads.post([this](size_t thread) { d_decoders[thread]->serve(); });
        });
    }

private:
    shared_state d_shared;
    std::once_flag d_prepared;
    /// Each thread has a decoder of its own.
    std::vector<std::unique_ptr<lane_decoder>> d_decoders;
    util::thread_pool d_threads;
};

/// Passes its batches to the plan's threads.
class simd_worker final : public worker {
public:
    explicit simd_worker(simd_threads& threads) : d_threads(threads) {}

    void enqueue(gpu::queue& queue, const batch& shots) override {
        queue.run([this, shots] { d_threads.decode(shots); });
    }

private:
    simd_threads& d_threads;
};

/// Decodes batches in SIMD lanes, and leaves single shots to the reference plan.
class simd_plan final : public plan_with_device_decoder {
public:
    simd_plan(std::unique_ptr<plan> reference, const problem& problem, sweeper kernel,
              size_t threads)
        : d_reference(std::move(reference)),
          d_threads(std::make_unique<simd_threads>(problem, kernel, threads)) {
        method = fmt::format("{}, batches in {} lanes of {}", d_reference->method, kernel.num_lanes,
                             kernel.instructions);
        num_workers = batches_in_flight;
        batch_shots =
            threads * (kernel.num_lanes + batch_edges_per_thread / (problem.num_edges() + 1));
    }

    std::unique_ptr<worker> make_worker(size_t max_shots) const override {
        // A lone shot would fill one lane, and pay for a trip to another thread.
        if (max_shots == 1)
            return d_reference->make_worker(max_shots);
        d_threads->prepare();
        return std::make_unique<simd_worker>(*d_threads);
    }

    std::unique_ptr<device_decoder_holder>
    make_device_decoder(const batch& one_shot) const override {
        return device_decoder_of(*d_reference, one_shot);
    }

private:
    const std::unique_ptr<plan> d_reference;
    const std::unique_ptr<simd_threads> d_threads;
};

} // namespace
} // namespace simd

std::unique_ptr<plan> make_simd_plan(std::unique_ptr<plan> reference, const problem& problem,
                                     const parameter_set& parameters) {
    const simd::sweeper kernel = simd::best_sweeper();
    const size_t bytes = simd::lane_state::bytes_for(problem, kernel.num_lanes);
    if (bytes <= simd::max_state_bytes)
        return std::make_unique<simd::simd_plan>(
            std::move(reference), problem, kernel,
            util::threads_that_fit(num_threads(parameters), static_cast<double>(bytes),
                                   "a thread of belief propagation"));
    reference->method +=
        fmt::format(", a shot at a time, because vectors would take {} MiB a thread", bytes >> 20);
    return reference;
}

} // namespace gr::qec::decode::bp
