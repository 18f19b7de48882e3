#pragma once

// The mailbox through which a matching kernel hands one shot to the CPU fallback. A warp locks a
// slot in host memory, copies the shot there, and sleeps until a host thread has written the
// answer. Only that warp waits, so this works alike in a batch, in a graph and in a persistent
// kernel.

#include "decode/api/results.h"
#include "gpu/warp_lanes.h"

#include <thread>

namespace gr::qec::decode::matching {

/// Sleeps between polls. Each sleep is an eighth longer than the last, up to about a millisecond.
class sleep_backoff {
public:
    QEC_HOST_DEVICE void sleep() {
#ifdef __CUDA_ARCH__
        __nanosleep(d_nanoseconds);
#else
        std::this_thread::sleep_for(std::chrono::nanoseconds(d_nanoseconds));
#endif
        d_nanoseconds += d_nanoseconds < 1'000'000 ? d_nanoseconds / 8 : 0;
    }

private:
    uint32_t d_nanoseconds = gpu::warp_lanes::size > 1 ? 2000 : 50'000;
};

/// The header of one slot. In memory, the shot's detectors follow it, and then its observables.
struct alignas(64) mailbox_slot {
    /// The warp sets `requested`. The host sets `in_progress` when it has seen the request, and
    /// `idle` when the answer is complete.
    enum : uint32_t { idle, requested, in_progress };

    uint32_t state;
    /// The answer's shot_status.
    uint8_t status;
    double weight;
};

/// A view of all the slots.
struct mailbox_view {
    /// The first of `count` slots, which lie `stride` bytes apart in host memory.
    uint8_t* memory;
    size_t stride;
    uint32_t count;
    /// One lock for each slot, in the memory of the device that makes the requests. A warp holds it
    /// from before it writes the shot until it has read the answer.
    uint32_t* locks;
    uint32_t detector_bytes;
    uint32_t observable_bytes;

    QEC_HOST_DEVICE mailbox_slot& slot_at(uint32_t index) const {
        return *reinterpret_cast<mailbox_slot*>(memory + index * stride);
    }
    QEC_HOST_DEVICE uint8_t* detectors_at(uint32_t index) const {
        return memory + index * stride + sizeof(mailbox_slot);
    }
    QEC_HOST_DEVICE uint8_t* observables_at(uint32_t index) const {
        return detectors_at(index) + detector_bytes;
    }

    /// Has the CPU decode the shot, and writes the shot's outputs. All lanes must call it together.
    /// It writes nothing if the batch is stopped before a slot has been locked.
    template <class Lanes>
    QEC_HOST_DEVICE void decode(const batch& shots, size_t shot) const {
        using namespace gpu::detail;
        const uint32_t index = Lanes::shuffle(Lanes::rank() == 0 ? lock_slot(shots, shot) : 0, 0);
        if (index == count)
            return;
        Lanes::sync();
        for (uint32_t byte = Lanes::rank(); byte < detector_bytes; byte += Lanes::size)
            detectors_at(index)[byte] = shots.detectors[shot * detector_bytes + byte];
        fence();
        mailbox_slot& slot = slot_at(index);
        gpu::on_leader<Lanes>([&] {
            release(slot.state, mailbox_slot::requested);
            for (sleep_backoff backoff; acquire(slot.state) != mailbox_slot::idle;)
                backoff.sleep();
            write_result(shots, shot, static_cast<shot_status>(slot.status), slot.weight);
        });
        const volatile uint8_t* answer = observables_at(index);
        for (uint32_t byte = Lanes::rank(); shots.observables != nullptr && byte < observable_bytes;
             byte += Lanes::size)
            shots.observables[shot * observable_bytes + byte] = answer[byte];
        gpu::on_leader<Lanes>([&] { release<scope::device>(locks[index], 0); });
    }

private:
    /// Waits for a free slot, locks it and returns its index. Returns `count` if the batch is
    /// stopped first.
    QEC_HOST_DEVICE uint32_t lock_slot(const batch& shots, size_t shot) const {
        sleep_backoff backoff;
        for (uint32_t index = shot % count; !shots.stop.raised();) {
            for (uint32_t tries = 0; tries < count; ++tries, index = (index + 1) % count) {
                if (gpu::detail::try_lock(locks[index]))
                    return index;
                backoff.sleep();
            }
        }
        return count;
    }
};

} // namespace gr::qec::decode::matching
