#include "decode/registry.h"
#include "decode/run/load_balancer.h"
#include "decode/run/staging.h"
#include "on_each_device.h"

#include <numeric>

namespace gr::qec::test {
namespace {

class simulated_event final : public gpu::event {
public:
    simulated_event(const double& now, double at) : d_now(now), d_at(at) {}

private:
    bool finishes_within(std::chrono::microseconds /*limit*/) override { return d_now >= d_at; }

    const double& d_now;
    const double d_at;
};

/// As a block calls them: in turn, each call after the end of the one a lap before. Returns the
/// part of their joint speed that they reach, from an even guess.
double efficiency(const std::vector<double>& speeds, size_t lanes_each) {
    constexpr size_t num_laps = 1500;
    decode::load_balancer load_balancer(std::vector(speeds.size(), 1.0));
    std::vector<double> lane_ends(speeds.size() * lanes_each);
    std::vector<double> member_ends(speeds.size());
    double now = 0;
    double began = 0;
    double num_shots = 0;
    for (size_t call = 0; call < num_laps * lane_ends.size(); ++call) {
        const size_t member = call % speeds.size();
        double& end = lane_ends[call % lane_ends.size()];
        now = std::max(now, end);
        if (call == num_laps / 3 * lane_ends.size())
            began = now, num_shots = 0;
        const auto count = static_cast<double>(load_balancer.of(member, 100'000));
        end = member_ends[member] = std::max(now, member_ends[member]) + count / speeds[member];
        load_balancer.add(member, std::make_shared<simulated_event>(now, end));
        num_shots += count;
    }
    return num_shots / (now - began) / std::reduce(speeds.begin(), speeds.end());
}

TEST(load_balancer, keep_members_of_any_speeds_busy) {
    for (const size_t lanes_each : {2, 8})
        for (const std::vector<double>& speeds :
             {std::vector{1.0, 1.0, 1.0, 1.0}, {1.0, 4.0}, {9.0, 1.0, 3.0}, {1000.0, 1.0}})
            EXPECT_GT(efficiency(speeds, lanes_each), 0.95) << speeds[0] << " " << lanes_each;
}

QEC_ON_EACH_DEVICE(staged_worker);

TEST_P(staged_worker, decodes_for_a_queue_of_either_back_end) {
    const model line = model::from_dem_text("error(0.1) D0 L0\nerror(0.2) D0 D1\ndetector D2");
    const decode::prepared chosen = decode::prepare("relay_bp", line, {}, device());
    const auto worker =
        decode::make_staged_worker(chosen, {"detectors", "observables", "status"}, 4);
    gpu::stop_flag never(device());
    for (gpu::device* home : {&gpu::host_device(), &device()}) {
        gpu::arena memory(*home);
        const decode::batch shots{.num_shots = 4,
                                  .detectors = memory.upload(std::vector<uint8_t>{1, 3, 2, 4}),
                                  .observables = memory.zeros<uint8_t>(4),
                                  .status = memory.zeros<uint8_t>(4),
                                  .stop = never.view()};
        const auto queue = home->make_queue();
        worker->enqueue(*queue, shots);
        std::vector<uint8_t> results(7);
        queue->copy(results.data(), shots.observables, 3);
        queue->copy(&results[3], shots.status, 4);
        queue->finish();
        EXPECT_EQ(results, (std::vector<uint8_t>{1, 0, 1, 0, 0, 0, 2}));
    }
}

} // namespace
} // namespace gr::qec::test
