#include "decode/array_decoder.h"

#include <array>
#include <cstring>
#include <deque>
#include <utility>

namespace gr::qec::decode {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_period = 50ms;
/// How long a finished batch may go unnoticed behind an older one.
constexpr auto longest_wait = 500us;
constexpr size_t most_batch_bytes = 32 << 20;

/// A batch's detectors and then its outputs, as bytes.
using arrays = std::array<uint8_t*, 5>;

arrays arrays_of(const batch& shots) {
    return {const_cast<uint8_t*>(shots.detectors), shots.observables, shots.status,
            reinterpret_cast<uint8_t*>(shots.weight), reinterpret_cast<uint8_t*>(shots.iterations)};
}

} // namespace

/// One batch in flight. A GPU reaches the host's arrays through pinned copies.
class array_decoder::lane {
public:
    explicit lane(const array_decoder& owner)
        : d_device(*owner.d_chosen.device),
          d_stop(owner.d_stop.view()), d_sizes{owner.d_detector_bytes, owner.d_observable_bytes,
                                               sizeof(shot_status), sizeof(double),
                                               sizeof(uint32_t)},
          d_capacity(std::min(owner.d_chosen.plan->batch_shots,
                              1 + most_batch_bytes / (d_sizes[0] + d_sizes[1]))),
          d_worker(owner.d_chosen.plan->make_worker(d_capacity)), d_queue(d_device.make_queue()) {}

    /// Takes shots from `first` on, and says how many.
    size_t start(const batch& all, size_t first, bool is_staged) {
        d_count = std::min({all.num_shots - first, d_capacity, d_worker->most_shots()});
        d_is_staged = is_staged;
        d_given = arrays_of(all);
        arrays used{};
        for (size_t at = 0; at < used.size(); ++at) {
            if (d_given[at] != nullptr) {
                d_given[at] += first * d_sizes[at];
                used[at] = is_staged ? stage(at).on_device.get() : d_given[at];
            }
        }
        if (is_staged) {
            std::memcpy(stage(0).pinned.host(), d_given[0], bytes(0));
            d_queue->copy(used[0], stage(0).pinned.host(), bytes(0));
        }
        d_worker->enqueue(*d_queue,
                          {d_count, used[0], used[1], used[2], reinterpret_cast<double*>(used[3]),
                           reinterpret_cast<uint32_t*>(used[4]), d_stop});
        for_staged_outputs(
            [&](size_t at) { d_queue->copy(stage(at).pinned.host(), used[at], bytes(at)); });
        d_done = d_queue->record();
        return d_count;
    }

    /// True once, when the results are in the caller's arrays.
    bool finishes_within(std::chrono::microseconds limit) {
        if (!d_done->wait_for(limit))
            return false;
        for_staged_outputs(
            [&](size_t at) { std::memcpy(d_given[at], stage(at).pinned.host(), bytes(at)); });
        return true;
    }

    /// False if its queue has failed.
    bool drain() noexcept {
        try {
            d_queue->finish();
            return true;
        } catch (...) {
            return false;
        }
    }

private:
    struct staging {
        gpu::shared_region pinned;
        gpu::memory on_device;
    };

    size_t bytes(size_t at) const { return d_count * d_sizes[at]; }

    const staging& stage(size_t at) {
        if (!d_stages[at]) {
            const size_t size = d_capacity * d_sizes[at];
            d_stages[at] = {gpu::shared_region(size), d_device.allocate(size)};
            d_stages[at]->pinned.seen_by(d_device);
        }
        return *d_stages[at];
    }

    template <class Body>
    void for_staged_outputs(const Body& body) {
        for (size_t at = 1; d_is_staged && at < d_given.size(); ++at)
            if (d_given[at] != nullptr)
                body(at);
    }

    gpu::device& d_device;
    const gpu::stop_view d_stop;
    const std::array<size_t, arrays().size()> d_sizes;
    const size_t d_capacity;
    const std::unique_ptr<worker> d_worker;
    std::array<std::optional<staging>, arrays().size()> d_stages;
    const std::unique_ptr<gpu::queue> d_queue;

    arrays d_given{};
    size_t d_count = 0;
    bool d_is_staged = false;
    gpu::event_ptr d_done;
};

array_decoder::array_decoder(const model& model, const std::string& name,
                             const parameter_map& parameters, const std::string& placement)
    : d_chosen(prepare(name, model, parameters, gpu::open_device(placement))),
      d_detector_bytes(model.detector_bytes()), d_observable_bytes(model.observable_bytes()),
      d_stop(*d_chosen.device) {}

array_decoder::~array_decoder() = default;

void array_decoder::decode(const batch& shots, bool is_on_device,
                           const std::function<void()>& tick) {
    std::unique_lock turn(d_turn, std::defer_lock);
    while (!turn.try_lock_for(tick_period))
        tick();
    try {
        run(shots, d_chosen.device->is_cuda() && !is_on_device, tick);
    } catch (...) {
        // Nothing may touch the caller's arrays after this.
        d_stop.raise();
        std::erase_if(d_lanes, [](const std::unique_ptr<lane>& each) { return !each->drain(); });
        d_stop.set(false);
        throw;
    }
}

void array_decoder::run(const batch& shots, bool is_staged, const std::function<void()>& tick) {
    std::vector<lane*> idle;
    for (size_t at = d_lanes.size(); at-- > 0;)
        idle.push_back(d_lanes[at].get());
    std::deque<lane*> busy;
    auto next_tick = std::chrono::steady_clock::now() + tick_period;
    for (size_t first = 0; first < shots.num_shots || !busy.empty();) {
        const bool has_more = first < shots.num_shots;
        if (has_more && idle.empty() && d_lanes.size() < d_chosen.plan->num_workers)
            idle.push_back(d_lanes.emplace_back(std::make_unique<lane>(*this)).get());
        if (has_more && !idle.empty()) {
            first += idle.back()->start(shots, first, is_staged);
            busy.push_back(idle.back());
            idle.pop_back();
        } else {
            std::chrono::microseconds limit = has_more ? longest_wait : tick_period;
            std::erase_if(busy, [&](lane* each) {
                const bool is_done = each->finishes_within(std::exchange(limit, 0us));
                if (is_done)
                    idle.push_back(each);
                return is_done;
            });
        }
        if (std::chrono::steady_clock::now() > next_tick) {
            tick();
            next_tick = std::chrono::steady_clock::now() + tick_period;
        }
    }
}

} // namespace gr::qec::decode
