// Cuts a large batch into slices, and keeps several in flight, each with a worker and a queue.

#include "decode/run/array_decoder.h"

#include "decode/run/staging.h"
#include "gpu/placement.h"
#include "util/bits.h"

#include <deque>
#include <utility>

namespace gr::qec::decode {
namespace {

using namespace std::chrono_literals;

/// The caller's `tick` is called this often.
constexpr auto tick_period = 50ms;
/// This is how long a finished batch may go unnoticed behind an older one.
constexpr auto max_wait = 500us;

} // namespace

/// Runs one slice at a time on one worker. A GPU reaches the host's arrays through pinned copies.
class array_decoder::batch_runner {
public:
    /// Makes the decoder's worker number `index`, and a queue for it.
    batch_runner(array_decoder& owner, size_t index)
        : d_device(*owner.d_decoder.member_of(index).device),
          d_stop(owner.d_stop.view_for(d_device)),
          d_bad_prior(owner.d_bad_priors.seen_by(d_device)), d_decoder(owner.d_decoder),
          d_copier(owner.d_copier), d_capacity(owner.d_decoder.capacity_of(index, true)),
          d_worker(owner.d_decoder.member_of(index).plan->make_worker(d_capacity)),
          d_queue(d_device.make_queue()) {}

    /// Starts a slice of `all` at shot `first`, and returns the number of shots in it.
    size_t start(const batch& all, size_t first, array_form form) {
        d_shots = d_decoder.shape().slice(
            all, first, std::min({all.num_shots - first, d_capacity, d_worker->most_shots()}));
        d_shots.stop = d_stop;
        d_shots.bad_prior = d_bad_prior;
        d_is_staged = d_device.is_cuda() && form != array_form::device;
        const size_t num_detectors = d_decoder.shape().num_detectors;
        // This checks the slice's detectors, and writes them to `to` as packed rows.
        const auto take_detectors = [&](uint8_t* to) {
            if (form == array_form::host_unpacked)
                d_copier.pack_shots(to, all.detectors + first * num_detectors, d_shots.num_shots,
                                    num_detectors);
            else
                d_copier.copy_packed_shots(to, d_shots.detectors, d_shots.num_shots, num_detectors);
        };
        if (d_is_staged) {
            if (!d_staging)
                d_staging.emplace(d_device, d_decoder.shape(), d_decoder.batch_fields(),
                                  d_capacity);
            d_staging->gather(d_shots, [&](void* to, const void* from, size_t bytes) {
                if (from == d_shots.detectors)
                    take_detectors(static_cast<uint8_t*>(to));
                else
                    d_copier.copy(to, from, bytes);
            });
            d_staging->decode(d_shots, *d_queue, *d_worker);
        } else {
            if (form == array_form::host_unpacked) {
                d_packed.resize(d_shots.num_shots * util::packed_bytes(num_detectors));
                take_detectors(d_packed.data());
                d_shots.detectors = d_packed.data();
            } else if (form == array_form::host) {
                take_detectors(nullptr);
            }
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
            d_staging->scatter(d_shots, std::bind_front(&host_array_copier::copy, &d_copier));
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
    host_array_copier& d_copier;
    /// The largest number of shots in a slice.
    const size_t d_capacity;
    const std::unique_ptr<worker> d_worker;
    /// The pinned copies, which are made when a slice first needs them.
    std::optional<staging_buffers> d_staging;
    /// The packed detectors of a slice that the host decodes, if the caller's are not packed.
    std::vector<uint8_t> d_packed;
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

void array_decoder::decode(const batch& shots, array_form form, const std::function<void()>& tick) {
    std::unique_lock lock(d_mutex, std::defer_lock);
    while (!lock.try_lock_for(tick_period))
        tick();
    try {
        d_bad_priors.clear();
        run(shots, form, tick);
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

void array_decoder::run(const batch& shots, array_form form, const std::function<void()>& tick) {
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
            first += idle.back()->start(shots, first, form);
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
