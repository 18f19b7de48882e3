#pragma once

#include "stress/ring_bench.h"
#include "util/cpu_cores.h"

#include <chrono>
#include <future>

namespace gr::qec::stress {

constexpr uint32_t echo_bytes = 40;

/// The same two for every row.
struct core_pair {
    unsigned client;
    unsigned server;

    core_pair() {
        const std::vector<unsigned> cores = util::allowed_cores();
        if (cores.size() < 2)
            throw std::invalid_argument("it needs two cores");
        // Neither the first, which takes the interrupts, nor neighbours, which may be one core.
        client = cores.back();
        server = cores[cores.size() < 4 ? 0 : cores.size() - 3];
    }
};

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

/// Times `trip(number)`, numbered from 1, for that long after a warm-up.
template <class Trip>
round_trips time_round_trips(const core_pair& cores, double seconds, Trip trip) {
    using clock = std::chrono::steady_clock;
    const auto run = [&] {
        util::move_to(cores.client);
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
