// Tests that the decoder `matching` gives the same answers on a simulated warp of 32 lanes as on
// one thread, so that its warp code is checked without a GPU.

#include "decode/fiber_warp.h"
#include "decode/matching/matching.h"
#include "decode/matching/shot_decoder.h"
#include "decode/registry.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

namespace gr::qec::test {
namespace {

/// Returns the model of a square grid whose left side is a boundary. The fewer distinct weights it
/// has, the more ties there are.
model grid_model(int side, int num_weights, std::mt19937& random) {
    std::string text;
    const auto add = [&](const std::string& targets) {
        text += fmt::format("error({}) {} L{}\n",
                            0.3 / (1.0 + static_cast<double>(random() % num_weights)), targets,
                            random() % 40);
    };
    for (int at = 0; at < side * side; ++at) {
        add(at % side == 0 ? fmt::format("D{}", at) : fmt::format("D{} D{}", at, at - 1));
        if (at >= side)
            add(fmt::format("D{} D{}", at, at - side));
    }
    return model::from_dem_text(text);
}

TEST(matching, gives_a_warp_the_answers_of_one_thread) {
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    const gpu::stop_flag never_raised(gpu::host_device());
    for (const int num_weights : {1, 3, 1000}) {
        const model grid = grid_model(35, num_weights, random);
        const auto plan =
            decode::prepare("matching", grid, {{"most_fired", int64_t{90}}}, gpu::host_device())
                .plan;
        const auto holder = decode::device_decoder_of(*plan, {});
        const auto& on_device = std::any_cast<decode::matching::device_decoder&>(holder->decoder);
        for (int num_events = 0; num_events <= 100; num_events += 5) {
            std::vector<uint8_t> shot(grid.detector_bytes());
            for (int count = 0; count < num_events; ++count)
                util::flip_bit(shot.data(), random() % grid.num_detectors());
            const auto answer = [&](bool as_warp) {
                std::tuple result(std::vector<uint8_t>(grid.observable_bytes()), uint8_t{9}, -1.0);
                auto& [observables, status, weight] = result;
                const decode::batch one_shot{1,       shot.data(), observables.data(), &status,
                                             &weight, nullptr,     never_raised.view()};
                // The decoder must not depend on what its scratch memory holds.
                std::generate_n(on_device.host_scratch, on_device.decoder.scratch_bytes(),
                                std::ref(random));
                if (as_warp)
                    fiber_warp::run([&] {
                        on_device.decoder.decode<fiber_warp>(one_shot, 0, on_device.host_scratch);
                    });
                else
                    on_device(one_shot, {});
                return result;
            };
            ASSERT_EQ(answer(true), answer(false)) << num_weights << " " << num_events;
        }
        // Only the few shots with more than 90 detection events go to the CPU fallback.
        EXPECT_GT(plan->num_sent_to_cpu(), 0);
        EXPECT_LT(plan->num_sent_to_cpu(), 10);
    }
}

} // namespace
} // namespace gr::qec::test
