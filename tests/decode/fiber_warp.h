#pragma once

// Simulated warps, with which tests run warp and block algorithms on the host.

#include <gnuradio/qec/gpu/stop_view.h>

#include <ucontext.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <numeric>
#include <random>
#include <span>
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

    /// Runs `body` on every lane of that many warps, which form a block. Each warp runs alone up to
    /// the block's next barrier. Throws std::logic_error if the lanes of a warp do not all make the
    /// same collective calls, or if only some warps reach a barrier.
    static void run(const std::function<void()>& body, uint32_t num_warps = 1) {
        state& block = the_state();
        block.body = &body;
        block.lanes.resize(size_t{num_warps} * size);
        for (lane& fiber : block.lanes) {
            getcontext(&fiber.context);
            fiber.context.uc_stack = {fiber.stack.data(), 0, fiber.stack.size()};
            fiber.context.uc_link = &block.scheduler;
            makecontext(&fiber.context, run_lane, 0);
        }
        std::vector<uint32_t> order(num_warps);
        std::iota(order.begin(), order.end(), 0);
        do {
            std::ranges::shuffle(order, block.random);
            for (const uint32_t warp : order)
                run_to_barrier(warp);
            if (!are_together(block.lanes))
                throw std::logic_error("a block's warps went different ways");
            block.has_vote = std::ranges::any_of(block.lanes, &lane::value);
        } while (block.lanes[0].last_call != call::end);
    }

    static uint32_t rank() { return the_state().current % size; }
    static void sync() { collective(call::sync, 0); }

    static uint32_t ballot(bool vote) {
        const auto& bits = collective(call::ballot, uint64_t{vote} << rank());
        return std::reduce(bits.begin(), bits.end());
    }

    static uint32_t reduce_min(uint32_t value) {
        return std::ranges::min(collective(call::reduce_min, value));
    }

    static uint32_t reduce_add(uint32_t value) {
        const auto& values = collective(call::reduce_add, value);
        return std::reduce(values.begin(), values.end());
    }

    template <class T>
    static T shuffle(T value, uint32_t source) {
        return static_cast<T>(collective(call::shuffle, value)[source]);
    }

    /// Stands in for a team of decode/common/teams.h that has all the warps of the block.
    struct block_team {
        using lanes = fiber_warp;

        static uint32_t rank() { return the_state().current; }
        static uint32_t size() { return the_state().lanes.size(); }
        static void sync() { any(false); }
        static bool any(bool vote) {
            collective(call::barrier, vote ? 1 : 0);
            return the_state().has_vote;
        }
        static bool should_stop(gpu::stop_view stop, uint32_t step, uint32_t interval) {
            return step % interval == 0 && any(rank() == 0 && stop.raised());
        }
    };

private:
    /// The collective at which a lane is waiting, or `end` once it has returned.
    enum class call { sync, ballot, reduce_min, reduce_add, shuffle, barrier, end };

    /// One fiber, with its latest collective call and the value that it passed to that.
    struct lane {
        ucontext_t context;
        std::vector<char> stack = std::vector<char>(1 << 16);
        call last_call;
        uint64_t value;
    };

    /// The one block of the process.
    struct state {
        std::vector<lane> lanes;
        /// The values that the lanes passed to the collective that has just completed.
        std::array<uint64_t, size> values;
        /// Whether any lane passed true to the block's last barrier.
        bool has_vote;
        ucontext_t scheduler;
        /// The lane that is running, as an index into `lanes`.
        uint32_t current;
        const std::function<void()>* body;
        std::minstd_rand random; // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    };

    static state& the_state() {
        static state block{};
        return block;
    }

    static bool are_together(std::span<const lane> fibers) {
        return std::ranges::all_of(
            fibers, [&](const lane& fiber) { return fiber.last_call == fibers[0].last_call; });
    }

    /// Runs a warp until it ends or reaches a barrier of the block.
    static void run_to_barrier(uint32_t warp) {
        state& block = the_state();
        const auto fibers = std::span(block.lanes).subspan(size_t{warp} * size, size);
        std::array<uint32_t, size> order{};
        std::iota(order.begin(), order.end(), warp * size);
        do {
            std::ranges::shuffle(order, block.random);
            for (const uint32_t next : order)
                swapcontext(&block.scheduler, &block.lanes[block.current = next].context);
            if (!are_together(fibers))
                throw std::logic_error("a warp's lanes went different ways");
            std::ranges::transform(fibers, block.values.begin(), &lane::value);
        } while (fibers[0].last_call != call::barrier && fibers[0].last_call != call::end);
    }

    /// The entry point of each fiber.
    static void run_lane() {
        (*the_state().body)();
        the_state().lanes[the_state().current].last_call = call::end;
    }

    /// Suspends this lane until all lanes have made a collective call, and returns all their
    /// values.
    static const std::array<uint64_t, size>& collective(call last_call, uint64_t value) {
        state& block = the_state();
        lane& fiber = block.lanes[block.current];
        fiber.last_call = last_call;
        fiber.value = value;
        swapcontext(&fiber.context, &block.scheduler);
        return block.values;
    }
};

} // namespace gr::qec::test
