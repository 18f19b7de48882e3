#pragma once

// A simulated warp, with which tests run warp algorithms on the host.

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>
#include <vector>

namespace gr::qec::test {

/// Stands in for gpu::warp_lanes, with 32 lanes that are fibers of one thread. Each lane runs alone
/// up to its next collective call, in an order that keeps changing, so a missing barrier shows as a
/// wrong result. Every collective is a barrier here, so it cannot reveal a vote that stands where a
/// barrier should.
class fiber_warp {
public:
    static constexpr uint32_t size = 32;

    /// Runs `body` on every lane. Throws std::logic_error if the lanes do not all make the same
    /// collective calls.
    static void run(const std::function<void()>& body) {
        state& warp = the_state();
        warp.body = &body;
        for (lane& fiber : warp.lanes) {
            getcontext(&fiber.context);
            fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
            fiber.context.uc_link = &warp.scheduler;
            makecontext(&fiber.context, run_lane, 0);
        }
        std::array<uint32_t, size> order{};
        std::iota(order.begin(), order.end(), 0);
        do {
            std::ranges::shuffle(order, warp.random);
            for (const uint32_t next : order)
                swapcontext(&warp.scheduler, &warp.lanes[warp.current = next].context);
            if (std::ranges::count(warp.lanes, warp.lanes[0].last_call, &lane::last_call) != size)
                throw std::logic_error("a warp's lanes went different ways");
            std::ranges::transform(warp.lanes, warp.values.begin(), &lane::value);
        } while (warp.lanes[0].last_call != call::end);
    }

    static uint32_t rank() { return the_state().current; }
    static void sync() { collective(call::sync, 0); }

    static uint32_t ballot(bool vote) {
        const auto& bits = collective(call::ballot, uint64_t{vote} << rank());
        return std::reduce(bits.begin(), bits.end());
    }

    static uint32_t reduce_min(uint32_t value) {
        return std::ranges::min(collective(call::reduce_min, value));
    }

    template <class T>
    static T shuffle(T value, uint32_t source) {
        return static_cast<T>(collective(call::shuffle, value)[source]);
    }

private:
    /// The collective at which a lane is waiting, or `end` once it has returned.
    enum class call { sync, ballot, reduce_min, shuffle, end };

    /// One fiber, with its latest collective call and the value that it passed to that.
    struct lane {
        ucontext_t context;
        std::vector<char> stack = std::vector<char>(1 << 16);
        call last_call;
        uint64_t value;
    };

    /// The one warp of the process.
    struct state {
        std::array<lane, size> lanes;
        /// The values that the lanes passed to the collective that has just completed.
        std::array<uint64_t, size> values;
        ucontext_t scheduler;
        /// The lane that is running.
        uint32_t current;
        const std::function<void()>* body;
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    };

    static state& the_state() {
        static state warp{};
        return warp;
    }

    /// The entry point of each fiber.
    static void run_lane() {
        (*the_state().body)();
        the_state().lanes[rank()].last_call = call::end;
    }

    /// Suspends this lane until all lanes have made a collective call, and returns all their
    /// values.
    static const std::array<uint64_t, size>& collective(call last_call, uint64_t value) {
        state& warp = the_state();
        lane& fiber = warp.lanes[warp.current];
        fiber.last_call = last_call;
        fiber.value = value;
        swapcontext(&fiber.context, &warp.scheduler);
        return warp.values;
    }
};

} // namespace gr::qec::test
