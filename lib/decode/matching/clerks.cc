#include "decode/matching/clerks.h"

#include "gpu/portable.h"

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/detail/idler.h>

#include <cmath>
#include <utility>

namespace gr::qec::decode::matching {
namespace {

/// So that a thread finds its next shot waiting.
constexpr size_t desks_per_thread = 4;

} // namespace

clerks::clerks(matcher_maker make_matcher, size_t num_threads, uint32_t detector_bytes,
               uint32_t observable_bytes, gpu::device& asker)
    : d_make_matcher(std::move(make_matcher)),
      d_num_threads(num_threads), d_spare_matchers{d_make_matcher()},
      d_desks{.stride =
                  gpu::round_up(sizeof(desk) + detector_bytes + observable_bytes, sizeof(desk)),
              .count = static_cast<uint32_t>(desks_per_thread * num_threads),
              .detector_bytes = detector_bytes,
              .observable_bytes = observable_bytes},
      d_memory(d_desks.stride * d_desks.count), d_locks(asker), d_for_asker(d_desks),
      d_team(num_threads) {
    d_desks.memory = d_memory.host();
    d_for_asker.memory = d_memory.seen_by(asker);
    d_for_asker.locks = d_locks.zeros<uint32_t>(d_desks.count);
    d_watcher = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void clerks::watch(const std::stop_token& stop) {
    for (gpu::detail::idler pace; !stop.stop_requested();) {
        bool is_asked = false;
        for (uint32_t index = 0; index < d_desks.count; ++index)
            is_asked |= gpu::detail::peek(d_desks.desk_at(index).state) == desk::asked;
        if (is_asked)
            d_team.run(d_num_threads, 1, [this](size_t, size_t) { serve_while_asked(); });
        pace.after_poll(is_asked);
    }
}

/// A thread stays while another is busy, since the watcher cannot call it back until all have left.
void clerks::serve_while_asked() {
    naps waiting;
    for (bool has_served = true; has_served || d_num_busy > 0;) {
        if (std::exchange(has_served, false))
            waiting = {};
        else
            waiting.take();
        for (uint32_t index = 0; index < d_desks.count; ++index) {
            const std::atomic_ref state(d_desks.desk_at(index).state);
            if (uint32_t seen = desk::asked; state.compare_exchange_strong(seen, desk::taken)) {
                ++d_num_busy;
                serve(index);
                ++d_num_served;
                --d_num_busy;
                state = desk::free;
                has_served = true;
            }
        }
    }
}

shot_matcher clerks::take_matcher() {
    std::unique_lock lock(d_mutex);
    if (d_spare_matchers.empty()) {
        lock.unlock();
        return d_make_matcher();
    }
    shot_matcher taken = std::move(d_spare_matchers.back());
    d_spare_matchers.pop_back();
    return taken;
}

void clerks::serve(uint32_t index) {
    desk& own = d_desks.desk_at(index);
    try {
        shot_matcher match = take_matcher();
        match({.num_shots = 1,
               .detectors = d_desks.detectors_at(index),
               .observables = d_desks.observables_at(index),
               .status = &own.status,
               .weight = &own.weight});
        const std::lock_guard lock(d_mutex);
        d_spare_matchers.push_back(std::move(match));
    } catch (const std::exception&) {
        // Out of memory. The kernel needs an answer all the same.
        own.status = static_cast<uint8_t>(shot_status::gave_up);
        own.weight = HUGE_VAL;
    }
}

} // namespace gr::qec::decode::matching
