#pragma once

#include "decode/api/results.h"
#include "gpu/warp_lanes.h"

#include <thread>

// How a kernel hands one shot to the CPU. Only its own warp waits, so this works alike in a batch,
// a graph and a resident kernel.

namespace gr::qec::decode::matching {

/// Each sleeps an eighth longer than the last, up to a millisecond.
class naps {
public:
    QEC_HOST_DEVICE void take() {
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

/// In host memory. The shot's detectors follow it, and then its observables.
struct alignas(64) desk {
    enum : uint32_t { free, asked, taken };

    uint32_t state;
    uint8_t status;
    double weight;
};

struct desks_view {
    uint8_t* memory;
    size_t stride;
    uint32_t count;
    /// One for each desk, in the memory of the device that asks.
    uint32_t* locks;
    uint32_t detector_bytes;
    uint32_t observable_bytes;

    QEC_HOST_DEVICE desk& desk_at(uint32_t index) const {
        return *reinterpret_cast<desk*>(memory + index * stride);
    }
    QEC_HOST_DEVICE uint8_t* detectors_at(uint32_t index) const {
        return memory + index * stride + sizeof(desk);
    }
    QEC_HOST_DEVICE uint8_t* observables_at(uint32_t index) const {
        return detectors_at(index) + detector_bytes;
    }

    /// Writes the shot's outputs, unless the batch is stopped while all desks are taken.
    template <class Lanes>
    QEC_HOST_DEVICE void decode(const batch& shots, size_t shot) const {
        using namespace gpu::detail;
        const uint32_t index = Lanes::shuffle(Lanes::rank() == 0 ? take(shots, shot) : 0, 0);
        if (index == count)
            return;
        Lanes::sync();
        for (uint32_t byte = Lanes::rank(); byte < detector_bytes; byte += Lanes::size)
            detectors_at(index)[byte] = shots.detectors[shot * detector_bytes + byte];
        fence();
        desk& own = desk_at(index);
        gpu::on_leader<Lanes>([&] {
            release(own.state, desk::asked);
            for (naps waiting; acquire(own.state) != desk::free;)
                waiting.take();
            write_result(shots, shot, static_cast<shot_status>(own.status), own.weight);
        });
        const volatile uint8_t* fresh = observables_at(index);
        for (uint32_t byte = Lanes::rank(); shots.observables != nullptr && byte < observable_bytes;
             byte += Lanes::size)
            shots.observables[shot * observable_bytes + byte] = fresh[byte];
        gpu::on_leader<Lanes>([&] { release<scope::device>(locks[index], 0); });
    }

private:
    QEC_HOST_DEVICE uint32_t take(const batch& shots, size_t shot) const {
        naps waiting;
        for (uint32_t index = shot % count; !shots.stop.raised();) {
            for (uint32_t tries = 0; tries < count; ++tries, index = (index + 1) % count) {
                if (gpu::detail::try_lock(locks[index]))
                    return index;
                waiting.take();
            }
        }
        return count;
    }
};

} // namespace gr::qec::decode::matching
