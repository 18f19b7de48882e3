#pragma once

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

/// gpu::warp_lanes, with 32 lanes on one thread. Each runs alone up to its next joint call, in an
/// order that keeps changing, so a missing barrier shows as a wrong result. It cannot show a vote
/// that stands where a barrier should.
class fiber_warp {
public:
    static constexpr uint32_t size = 32;

    /// Throws if the lanes do not make the same joint calls.
    static void run(const std::function<void()>& body) {
        state& all = the_state();
        all.body = &body;
        for (lane& each : all.lanes) {
            getcontext(&each.context);
            each.context.uc_stack = {each.stack.data(), 0, each.stack.size()};
            each.context.uc_link = &all.scheduler;
            makecontext(&each.context, begin, 0);
        }
        std::array<uint32_t, size> order{};
        std::iota(order.begin(), order.end(), 0);
        do {
            std::ranges::shuffle(order, all.random);
            for (const uint32_t next : order)
                swapcontext(&all.scheduler, &all.lanes[all.current = next].context);
            if (std::ranges::count(all.lanes, all.lanes[0].made, &lane::made) != size)
                throw std::logic_error("a warp's lanes went different ways");
            std::ranges::transform(all.lanes, all.values.begin(), &lane::value);
        } while (all.lanes[0].made != call::end);
    }

    static uint32_t rank() { return the_state().current; }
    static void sync() { meet(call::sync, 0); }

    static uint32_t ballot(bool vote) {
        const auto& bits = meet(call::ballot, uint64_t{vote} << rank());
        return std::reduce(bits.begin(), bits.end());
    }

    static uint32_t reduce_min(uint32_t value) {
        return std::ranges::min(meet(call::reduce_min, value));
    }

    template <class T>
    static T shuffle(T value, uint32_t source) {
        return static_cast<T>(meet(call::shuffle, value)[source]);
    }

private:
    enum class call { sync, ballot, reduce_min, shuffle, end };

    struct lane {
        ucontext_t context;
        std::vector<char> stack = std::vector<char>(1 << 16);
        call made;
        uint64_t value;
    };

    struct state {
        std::array<lane, size> lanes;
        std::array<uint64_t, size> values;
        ucontext_t scheduler;
        uint32_t current;
        const std::function<void()>* body;
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    };

    static state& the_state() {
        static state all{};
        return all;
    }

    static void begin() {
        (*the_state().body)();
        the_state().lanes[rank()].made = call::end;
    }

    static const std::array<uint64_t, size>& meet(call made, uint64_t value) {
        state& all = the_state();
        lane& own = all.lanes[all.current];
        own.made = made;
        own.value = value;
        swapcontext(&own.context, &all.scheduler);
        return all.values;
    }
};

} // namespace gr::qec::test
