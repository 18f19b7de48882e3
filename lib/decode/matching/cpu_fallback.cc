// Implements the CPU fallback of the decoder `matching`. A polling thread finds the mailbox slots
// in which a kernel has left a shot, and a pool of threads decodes them with PyMatching.

#include "decode/matching/cpu_fallback.h"

#include "util/portable.h"

#include <gnuradio/qec/decode/parameters.h>
#include <gnuradio/qec/gpu/detail/backoff.h>

#include <cmath>
#include <utility>

namespace gr::qec::decode::matching {
namespace {

/// There are several slots for each thread, so that a thread finds its next shot waiting.
constexpr size_t slots_per_thread = 4;

} // namespace

cpu_fallback::cpu_fallback(matcher_factory make_matcher, size_t num_threads,
                           uint32_t detector_bytes, uint32_t observable_bytes, gpu::device& client)
    : d_make_matcher(std::move(make_matcher)),
      d_mailbox{.stride = util::round_up(sizeof(mailbox_slot) + detector_bytes + observable_bytes,
                                         sizeof(mailbox_slot)),
                .count = static_cast<uint32_t>(slots_per_thread * num_threads),
                .detector_bytes = detector_bytes,
                .observable_bytes = observable_bytes},
      d_memory(d_mailbox.stride * d_mailbox.count), d_locks(client), d_client_mailbox(d_mailbox),
      d_matchers(num_threads), d_threads(num_threads) {
    d_mailbox.memory = d_memory.host();
    d_client_mailbox.memory = d_memory.seen_by(client);
    d_client_mailbox.locks = d_locks.zeros<uint32_t>(d_mailbox.count);
    // The first matcher and the first thread are made now, so that no shot waits for them.
    d_matchers[0] = d_make_matcher();
    d_threads.post([](size_t /*thread*/) {});
    d_poller = std::jthread([this](const std::stop_token& stop) { poll_slots(stop); });
}

void cpu_fallback::poll_slots(const std::stop_token& stop) {
    for (gpu::detail::backoff poll_backoff; !stop.stop_requested();) {
        // Only a request that found a free thread keeps this loop awake. While all threads are
        // busy, polling would only take a CPU core from them.
        bool is_urgent = false;
        for (uint32_t index = 0; index < d_mailbox.count; ++index) {
            uint32_t& state = d_mailbox.slot_at(index).state;
            if (gpu::detail::acquire(state) == mailbox_slot::requested) {
                gpu::detail::release(state, mailbox_slot::in_progress);
                is_urgent |= d_threads.post(
                    [this, index](size_t thread) { serve(index, d_matchers[thread]); });
            }
        }
        poll_backoff.after_poll(is_urgent);
    }
}

void cpu_fallback::serve(uint32_t index, shot_matcher& match) {
    mailbox_slot& slot = d_mailbox.slot_at(index);
    try {
        if (!match)
            match = d_make_matcher();
        match({.num_shots = 1,
               .detectors = d_mailbox.detectors_at(index),
               .observables = d_mailbox.observables_at(index),
               .status = &slot.status,
               .weight = &slot.weight});
    } catch (const std::exception&) {
        // The matcher ran out of memory. The kernel needs an answer all the same.
        match = nullptr;
        slot.status = static_cast<uint8_t>(shot_status::gave_up);
        slot.weight = HUGE_VAL;
    }
    ++d_num_served;
    gpu::detail::release(slot.state, mailbox_slot::idle);
}

} // namespace gr::qec::decode::matching
