// Tests what decoding on several devices relies on: the load balancer, in simulated time, and the
// worker that stages batches for another device.

#include "decode/registry.h"
#include "decode/run/load_balancer.h"
#include "decode/run/staging.h"
#include "on_each_device.h"

#include <numeric>

namespace gr::qec::test {
namespace {

/// An event that has finished once the simulated clock `now` has reached the time `at`.
class simulated_event final : public gpu::event {
public:
    simulated_event(const double& now, double at) : d_now(now), d_at(at) {}

private:
    bool finishes_within(std::chrono::microseconds /*limit*/) override { return d_now >= d_at; }

    const double& d_now;
    const double d_at;
};

/// Simulates members of those speeds, starting from an even guess, and returns the fraction of
/// their joint speed that they reach. As in the decoder block, the workers get batches in turn, and
/// each batch waits for the end of its worker's last one. The first third of the run is not
/// counted.
double efficiency(const std::vector<double>& speeds, size_t workers_per_member) {
    constexpr size_t num_laps = 1500;
    decode::load_balancer balancer(std::vector(speeds.size(), 1.0));
    std::vector<double> worker_ends(speeds.size() * workers_per_member);
    std::vector<double> member_ends(speeds.size());
    double now = 0;
    double start_time = 0;
    double num_shots = 0;
    for (size_t call = 0; call < num_laps * worker_ends.size(); ++call) {
        const size_t member = call % speeds.size();
        double& end = worker_ends[call % worker_ends.size()];
        now = std::max(now, end);
        if (call == num_laps / 3 * worker_ends.size())
            start_time = now, num_shots = 0;
        const auto count = static_cast<double>(balancer.share_of(member, 100'000));
        end = member_ends[member] = std::max(now, member_ends[member]) + count / speeds[member];
        balancer.record_batch(member, std::make_shared<simulated_event>(now, end));
        num_shots += count;
    }
    return num_shots / (now - start_time) / std::reduce(speeds.begin(), speeds.end());
}

TEST(load_balancer, keep_members_of_any_speeds_busy) {
    for (const size_t workers_per_member : {2, 8})
        for (const std::vector<double>& speeds :
             {std::vector{1.0, 1.0, 1.0, 1.0}, {1.0, 4.0}, {9.0, 1.0, 3.0}, {1000.0, 1.0}})
            EXPECT_GT(efficiency(speeds, workers_per_member), 0.95)
                << speeds[0] << " " << workers_per_member;
}

QEC_ON_EACH_DEVICE(staged_worker);

TEST_P(staged_worker, decodes_for_a_queue_of_either_back_end) {
    const model line = model::from_dem_text("error(0.1) D0 L0\nerror(0.2) D0 D1\ndetector D2");
    const decode::prepared decoder = decode::prepare("relay_bp", line, {}, device());
    const auto worker =
        decode::make_staged_worker(decoder, {"detectors", "observables", "status"}, 4);
    gpu::stop_flag never_raised(device());
    for (gpu::device* home : {&gpu::host_device(), &device()}) {
        gpu::arena memory(*home);
        const decode::batch shots{.num_shots = 4,
                                  .detectors = memory.upload(std::vector<uint8_t>{1, 3, 2, 4}),
                                  .observables = memory.zeros<uint8_t>(4),
                                  .status = memory.zeros<uint8_t>(4),
                                  .stop = never_raised.view()};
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
