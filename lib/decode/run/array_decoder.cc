#include "decode/run/array_decoder.h"

#include "gpu/placement.h"

#include <cstring>
#include <deque>
#include <utility>

namespace gr::qec::decode {
namespace {

using namespace std::chrono_literals;

constexpr auto tick_period = 50ms;
/// How long a finished batch may go unnoticed behind an older one.
constexpr auto longest_wait = 500us;

void copy_now(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

} // namespace

/// One batch in flight. A GPU reaches the host's arrays through pinned copies.
class array_decoder::lane {
public:
    lane(array_decoder& owner, size_t index)
        : d_device(*owner.d_chosen.member_of(index).device),
          d_stop(owner.d_stop.view_for(d_device)), d_sizes(owner.d_chosen.sizes()),
          d_capacity(owner.d_chosen.capacity_of(index, true)),
          d_worker(owner.d_chosen.member_of(index).plan->make_worker(d_capacity)),
          d_queue(d_device.make_queue()) {}

    /// Takes shots from `first` on, and says how many.
    size_t start(const batch& all, size_t first, bool is_on_device) {
        d_shots = part_of(all, d_sizes, first,
                          std::min({all.num_shots - first, d_capacity, d_worker->most_shots()}));
        d_shots.stop = d_stop;
        d_is_staged = d_device.is_cuda() && !is_on_device;
        if (d_is_staged) {
            if (!d_stage)
                d_stage.emplace(d_device, d_sizes, d_capacity);
            d_stage->gather(d_shots, copy_now);
            d_stage->decode(d_shots, *d_queue, *d_worker);
        } else {
            d_worker->enqueue(*d_queue, d_shots);
        }
        d_done = d_queue->record();
        return d_shots.num_shots;
    }

    /// True once, when the results are in the caller's arrays.
    bool finishes_within(std::chrono::microseconds limit) {
        if (!d_done->wait_for(limit))
            return false;
        if (d_is_staged)
            d_stage->scatter(d_shots, copy_now);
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
    gpu::device& d_device;
    const gpu::stop_view d_stop;
    const shot_sizes d_sizes;
    const size_t d_capacity;
    const std::unique_ptr<worker> d_worker;
    std::optional<batch_stage> d_stage;
    const std::unique_ptr<gpu::queue> d_queue;

    batch d_shots;
    bool d_is_staged = false;
    gpu::event_ptr d_done;
};

array_decoder::array_decoder(const model& model, const std::string& name,
                             const parameter_map& parameters, const std::string& placement)
    : d_chosen(name, model, parameters, gpu::open_members(placement)), d_stop(d_chosen.home()) {}

array_decoder::~array_decoder() = default;

void array_decoder::decode(const batch& shots, bool is_on_device,
                           const std::function<void()>& tick) {
    std::unique_lock turn(d_turn, std::defer_lock);
    while (!turn.try_lock_for(tick_period))
        tick();
    try {
        run(shots, is_on_device, tick);
    } catch (...) {
        // Nothing may touch the caller's arrays after this.
        d_stop.raise();
        bool are_whole = true;
        for (const std::unique_ptr<lane>& each : d_lanes)
            are_whole &= each->drain();
        if (!are_whole)
            d_lanes.clear();
        d_stop.set(false);
        throw;
    }
}

void array_decoder::run(const batch& shots, bool is_on_device, const std::function<void()>& tick) {
    std::vector<lane*> idle;
    for (size_t at = d_lanes.size(); at-- > 0;)
        idle.push_back(d_lanes[at].get());
    std::deque<lane*> busy;
    auto next_tick = std::chrono::steady_clock::now() + tick_period;
    for (size_t first = 0; first < shots.num_shots || !busy.empty();) {
        const bool has_more = first < shots.num_shots;
        if (has_more && idle.empty() && d_lanes.size() < d_chosen.num_lanes())
            idle.push_back(
                d_lanes.emplace_back(std::make_unique<lane>(*this, d_lanes.size())).get());
        if (has_more && !idle.empty()) {
            first += idle.back()->start(shots, first, is_on_device);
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
