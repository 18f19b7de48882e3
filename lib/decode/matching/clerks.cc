#include "decode/matching/clerks.h"

#include "util/portable.h"

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/detail/backoff.h>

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
      d_desks{.stride =
                  util::round_up(sizeof(desk) + detector_bytes + observable_bytes, sizeof(desk)),
              .count = static_cast<uint32_t>(desks_per_thread * num_threads),
              .detector_bytes = detector_bytes,
              .observable_bytes = observable_bytes},
      d_memory(d_desks.stride * d_desks.count), d_locks(asker), d_for_asker(d_desks),
      d_matchers(num_threads), d_threads(num_threads) {
    d_desks.memory = d_memory.host();
    d_for_asker.memory = d_memory.seen_by(asker);
    d_for_asker.locks = d_locks.zeros<uint32_t>(d_desks.count);
    // The first is ready before any shot needs it.
    d_matchers[0] = d_make_matcher();
    d_threads.post([](size_t /*thread*/) {});
    d_watcher = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

void clerks::watch(const std::stop_token& stop) {
    for (gpu::detail::backoff pace; !stop.stop_requested();) {
        // While all threads are busy, staying awake would only take a core from them.
        bool is_urgent = false;
        for (uint32_t index = 0; index < d_desks.count; ++index) {
            uint32_t& state = d_desks.desk_at(index).state;
            if (gpu::detail::acquire(state) == desk::asked) {
                gpu::detail::release(state, desk::taken);
                is_urgent |= d_threads.post(
                    [this, index](size_t thread) { serve(index, d_matchers[thread]); });
            }
        }
        pace.after_poll(is_urgent);
    }
}

void clerks::serve(uint32_t index, shot_matcher& match) {
    desk& own = d_desks.desk_at(index);
    try {
        if (!match)
            match = d_make_matcher();
        match({.num_shots = 1,
               .detectors = d_desks.detectors_at(index),
               .observables = d_desks.observables_at(index),
               .status = &own.status,
               .weight = &own.weight});
    } catch (const std::exception&) {
        // Out of memory. The kernel needs an answer all the same.
        match = nullptr;
        own.status = static_cast<uint8_t>(shot_status::gave_up);
        own.weight = HUGE_VAL;
    }
    ++d_num_served;
    gpu::detail::release(own.state, desk::free);
}

} // namespace gr::qec::decode::matching
