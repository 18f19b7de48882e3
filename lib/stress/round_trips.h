// This file has the timing loop that the ring benchmarks and their baselines share.

#pragma once

#include "stress/ring_bench.h"
#include "util/cpu_cores.h"

#include <chrono>
#include <future>

namespace gr::qec::stress {

/// The size of an echo's payload, which excludes the frame's header.
constexpr uint32_t echo_bytes = 40;

/// The CPU cores of the client and of the thread that answers it. Every benchmark gets the same
/// two, so that their results can be compared. The constructor throws std::invalid_argument if the
/// process may use only one core.
struct core_pair {
    unsigned client;
    unsigned server;

    core_pair() {
        const std::vector<unsigned> cores = util::allowed_cores();
        if (cores.size() < 2)
            throw std::invalid_argument("it needs two cores");
        // With enough cores, this avoids the first, which takes the interrupts, and neighbours,
        // which may be two threads of one physical core.
        client = cores.back();
        server = cores[cores.size() < 4 ? 0 : cores.size() - 3];
    }
};

/// Spins until `is_done()` returns true, and throws std::runtime_error after about 10 s. It reads
/// the clock rarely, so that a short wait never pays for that.
template <class IsDone>
void spin_until(IsDone is_done) {
    constexpr uint32_t polls_per_clock_check = 1 << 16;
    std::chrono::steady_clock::time_point deadline;
    for (uint64_t polls = 1; !is_done(); ++polls) {
        if (polls == polls_per_clock_check)
            deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
        if (polls % polls_per_clock_check == 0 && std::chrono::steady_clock::now() > deadline)
            throw std::runtime_error("a round trip got no reply for 10 s");
    }
}

/// Calls `trip(number)` repeatedly on the client's core, with numbers from 1, and times each call.
/// It measures for `seconds`, after a warm-up of a twentieth of that.
template <class Trip>
round_trips time_round_trips(const core_pair& cores, double seconds, Trip trip) {
    using clock = std::chrono::steady_clock;
    const auto run = [&] {
        util::pin_thread(cores.client);
        round_trips result;
        uint32_t number = 0;
        for (const double duration : {seconds / 20, seconds}) {
            result.seconds.clear();
            const auto end = clock::now() + std::chrono::duration<double>(duration);
            for (clock::time_point ended; ended < end;) {
                const clock::time_point began = clock::now();
                trip(++number);
                ended = clock::now();
                result.seconds.push_back(std::chrono::duration<float>(ended - began).count());
            }
        }
        return result;
    };
    return std::async(std::launch::async, run).get();
}

} // namespace gr::qec::stress
