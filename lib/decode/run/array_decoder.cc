// Cuts a large batch into slices, and keeps several in flight, each with a worker and a queue.

#include "decode/run/array_decoder.h"

#include "decode/run/staging.h"
#include "gpu/placement.h"
#include "util/portable.h"
#include "util/thread_pool.h"

#include <cstring>
#include <deque>
#include <utility>

namespace gr::qec::decode {
namespace {

using namespace std::chrono_literals;

/// The caller's `tick` is called this often.
constexpr auto tick_period = 50ms;
/// This is how long a finished batch may go unnoticed behind an older one.
constexpr auto max_wait = 500us;

/// A copier for staging_buffers that copies at once. One thread is slower than a GPU's bus, so a
/// few share a large array, such as one of priors.
void copy_now(void* to, const void* from, size_t bytes) {
    constexpr size_t chunk_bytes = 4 << 20;
    constexpr size_t max_threads = 4;
    if (bytes < 2 * chunk_bytes) {
        std::memcpy(to, from, bytes);
        return;
    }
    util::parallel_for(util::ceil_div(bytes, chunk_bytes), 1,
                       std::min(max_threads, util::num_cores()), [&](size_t, size_t chunk) {
                           const size_t first = chunk * chunk_bytes;
                           std::memcpy(static_cast<uint8_t*>(to) + first,
                                       static_cast<const uint8_t*>(from) + first,
                                       std::min(chunk_bytes, bytes - first));
                       });
}

} // namespace

/// Runs one slice at a time on one worker. A GPU reaches the host's arrays through pinned copies.
class array_decoder::batch_runner {
public:
    /// Makes the decoder's worker number `index`, and a queue for it.
    batch_runner(array_decoder& owner, size_t index)
        : d_device(*owner.d_decoder.member_of(index).device),
          d_stop(owner.d_stop.view_for(d_device)),
          d_bad_prior(owner.d_bad_priors.seen_by(d_device)), d_decoder(owner.d_decoder),
          d_capacity(owner.d_decoder.capacity_of(index, true)),
          d_worker(owner.d_decoder.member_of(index).plan->make_worker(d_capacity)),
          d_queue(d_device.make_queue()) {}

    /// Starts a slice of `all` at shot `first`, and returns the number of shots in it.
    size_t start(const batch& all, size_t first, bool is_on_device) {
        d_shots = d_decoder.shape().slice(
            all, first, std::min({all.num_shots - first, d_capacity, d_worker->most_shots()}));
        d_shots.stop = d_stop;
        d_shots.bad_prior = d_bad_prior;
        d_is_staged = d_device.is_cuda() && !is_on_device;
        if (d_is_staged) {
            if (!d_staging)
                d_staging.emplace(d_device, d_decoder.shape(), d_decoder.batch_fields(),
                                  d_capacity);
            d_staging->gather(d_shots, copy_now);
            d_staging->decode(d_shots, *d_queue, *d_worker);
        } else {
            d_worker->enqueue(*d_queue, d_shots);
        }
        d_done = d_queue->record();
        return d_shots.num_shots;
    }

    /// Waits at most `limit`, and returns whether the slice's results are now in the caller's
    /// arrays.
    bool finishes_within(std::chrono::microseconds limit) {
        if (!d_done->wait_for(limit))
            return false;
        if (d_is_staged)
            d_staging->scatter(d_shots, copy_now);
        return true;
    }

    /// Waits until its queue is empty. Returns false if the queue has failed.
    bool drain() noexcept {
        try {
            d_queue->finish();
            return true;
        } catch (...) {
            return false;
        }
    }

private:
    gpu::device& d_device;
    const gpu::stop_view d_stop;
    uint64_t* const d_bad_prior;
    const multi_device_decoder& d_decoder;
    /// The largest number of shots in a slice.
    const size_t d_capacity;
    const std::unique_ptr<worker> d_worker;
    /// The pinned copies, which are made when a slice first needs them.
    std::optional<staging_buffers> d_staging;
    const std::unique_ptr<gpu::queue> d_queue;

    /// These describe the slice in flight.
    batch d_shots;
    bool d_is_staged = false;
    gpu::event_ptr d_done;
};

array_decoder::array_decoder(const model& model, const std::string& name,
                             const parameter_map& parameters, const std::string& placement,
                             const field_set& wanted)
    : d_decoder(name, model, parameters, gpu::open_members(placement), wanted),
      d_stop(d_decoder.home()) {}

array_decoder::~array_decoder() = default;

void array_decoder::decode(const batch& shots, bool is_on_device,
                           const std::function<void()>& tick) {
    std::unique_lock lock(d_mutex, std::defer_lock);
    while (!lock.try_lock_for(tick_period))
        tick();
    try {
        d_bad_priors.clear();
        run(shots, is_on_device, tick);
    } catch (...) {
        // Nothing may touch the caller's arrays after this.
        d_stop.raise();
        bool have_drained = true;
        for (const std::unique_ptr<batch_runner>& runner : d_runners)
            have_drained &= runner->drain();
        if (!have_drained)
            d_runners.clear();
        d_stop.set(false);
        throw;
    }
}

void array_decoder::run(const batch& shots, bool is_on_device, const std::function<void()>& tick) {
    std::vector<batch_runner*> idle;
    for (size_t at = d_runners.size(); at-- > 0;)
        idle.push_back(d_runners[at].get());
    std::deque<batch_runner*> busy;
    auto next_tick = std::chrono::steady_clock::now() + tick_period;
    for (size_t first = 0; first < shots.num_shots || !busy.empty();) {
        const bool has_more = first < shots.num_shots;
        if (has_more && idle.empty() && d_runners.size() < d_decoder.num_workers())
            idle.push_back(
                d_runners.emplace_back(std::make_unique<batch_runner>(*this, d_runners.size()))
                    .get());
        if (has_more && !idle.empty()) {
            first += idle.back()->start(shots, first, is_on_device);
            busy.push_back(idle.back());
            idle.pop_back();
        } else {
            std::chrono::microseconds limit = has_more ? max_wait : tick_period;
            std::erase_if(busy, [&](batch_runner* runner) {
                const bool is_done = runner->finishes_within(std::exchange(limit, 0us));
                if (is_done)
                    idle.push_back(runner);
                return is_done;
            });
        }
        d_bad_priors.check();
        if (std::chrono::steady_clock::now() > next_tick) {
            tick();
            next_tick = std::chrono::steady_clock::now() + tick_period;
        }
    }
}

} // namespace gr::qec::decode
