// Tests that decoders compose: each honours a to-do list, and a cascade passes on only the shots
// that its first stage gave up on.

#include "decode/compose/cascade.h"
#include "decode/registry.h"
#include "on_each_device.h"

#include <fmt/format.h>

#include <random>

namespace gr::qec::test {
namespace {

constexpr size_t num_shots = 200;
/// No decoder writes this status, so it marks a shot that nothing has touched.
constexpr uint8_t untouched = 0x77;

/// A repetition code of 17 bits, whose 16 detectors fill two bytes.
model repetition_code() {
    std::string text = "error(0.1) D0 L0\nerror(0.12) D15\n";
    for (int bit = 0; bit < 15; ++bit)
        text += fmt::format("error({}) D{} D{}\n", 0.05 + 0.007 * bit, bit, bit + 1);
    return model::from_dem_text(text);
}

/// Shots with 0, 1, 2 or 3 errors, in turn.
std::vector<uint16_t> random_shots() {
    std::mt19937 random(1);
    std::vector<uint16_t> shots(num_shots);
    for (size_t shot = 0; shot < num_shots; ++shot)
        for (size_t count = 0; count < shot % 4; ++count)
            shots[shot] ^= 3U << random() % 17 >> 1;
    return shots;
}

struct result {
    uint8_t status;
    uint8_t observables;
    double weight;

    bool operator==(const result&) const = default;
};

/// Decodes random_shots(), or those of them in `todo`.
std::vector<result> results_of(const decode::plan& plan, gpu::device& device,
                               const std::optional<std::vector<uint32_t>>& todo = std::nullopt) {
    gpu::arena memory(device);
    const gpu::stop_flag never(device);
    decode::batch shots{.num_shots = num_shots,
                        .detectors = reinterpret_cast<uint8_t*>(memory.upload(random_shots())),
                        .observables = memory.zeros<uint8_t>(num_shots),
                        .status = memory.upload(std::vector(num_shots, untouched)),
                        .weight = memory.zeros<double>(num_shots),
                        .stop = never.view()};
    if (todo)
        shots.todo = {memory.upload(*todo),
                      memory.upload(std::vector{static_cast<uint32_t>(todo->size())})};
    const auto worker = plan.make_worker(num_shots);
    const auto queue = device.make_queue();
    worker->enqueue(*queue, shots);
    std::vector<result> results(num_shots);
    for (size_t shot = 0; shot < num_shots; ++shot) {
        queue->copy(&results[shot].status, shots.status + shot, 1);
        queue->copy(&results[shot].observables, shots.observables + shot, 1);
        queue->copy(&results[shot].weight, shots.weight + shot, sizeof(double));
    }
    queue->finish();
    return results;
}

/// A stage that has a prepared decoder's workers, and a batch size that the test chooses.
class stage final : public decode::plan {
public:
    stage(decode::prepared decoder, size_t max_shots) : d_decoder(std::move(decoder)) {
        batch_shots = max_shots;
    }

    std::unique_ptr<decode::worker> make_worker(size_t most_shots) const override {
        return d_decoder.plan->make_worker(most_shots);
    }

private:
    const decode::prepared d_decoder;
};

/// Checks that the plan decodes the listed shots as it does in a whole batch, and no others.
void expect_only_listed_shots_decoded(const decode::plan& plan, gpu::device& device) {
    const std::vector<result> whole = results_of(plan, device);
    for (const std::vector<uint32_t>& todo :
         {std::vector<uint32_t>{}, {7}, {199, 3, 0, 66, 131, 10, 11, 64, 63, 150}}) {
        std::vector<result> expected(num_shots, {untouched, 0, 0});
        for (const uint32_t shot : todo)
            expected[shot] = whole[shot];
        EXPECT_EQ(results_of(plan, device, todo), expected) << plan.method;
    }
}

QEC_ON_EACH_DEVICE(stages);

TEST_P(stages, decode_only_the_shots_still_to_do) {
    using namespace std::string_literals;
    std::vector<std::pair<std::string, parameter_map>> decoders{
        {"matching", {}},
        {"matching", {{"most_fired", "2"s}}},
        {"pymatching", {}},
        {"single_error_lut", {}},
        {"relay_bp", {}},
        {"relay_bp", {{"precision", "single"s}}},
        {"relay_bp", {{"precision", "double"s}}},
        {"relay_bp", {{"pre_iter", "1"s}, {"gamma_ensemble_size", "3"s}}},
        {"bp_osd", {{"max_iter", "1"s}}},
        {"matching", {{"enable_correlations", true}}},
        {"belief_matching", {}},
        {"ensemble", {}}};
    if (device().is_cuda())
        decoders.push_back({"relay_bp", {{"kernel", "fitted"s}}});
    for (const auto& [name, parameters] : decoders) {
        const decode::prepared decoder =
            decode::prepare(name, repetition_code(), parameters, device());
        expect_only_listed_shots_decoded(*decoder.plan, *decoder.device);
    }
}

TEST_P(stages, in_a_cascade_get_the_shots_that_the_one_before_gave_up_on) {
    const model code = repetition_code();
    const decode::prepared table = decode::prepare("single_error_lut", code, {}, device());
    const decode::prepared matching = decode::prepare("matching", code, {}, device());
    std::vector<result> expected = results_of(*table.plan, device());
    const std::vector<result> matched = results_of(*matching.plan, device());
    size_t num_passed_on = 0;
    for (size_t shot = 0; shot < num_shots; ++shot) {
        if (expected[shot].status == static_cast<uint8_t>(shot_status::gave_up)) {
            expected[shot] = matched[shot];
            ++num_passed_on;
        }
    }
    ASSERT_GT(num_passed_on, 50U);
    // Matching rounds its weights, so the test can tell which stage decoded a shot.
    ASSERT_NE(expected, matched);

    // With the smaller size, the cascade cuts the batch into four slices.
    for (const size_t max_shots : {num_shots, size_t{64}}) {
        const auto cascade = decode::make_cascade({std::make_unique<stage>(table, max_shots),
                                                   std::make_unique<stage>(matching, max_shots)},
                                                  table.shape, device());
        EXPECT_EQ(results_of(*cascade, device()), expected);
        expect_only_listed_shots_decoded(*cascade, device());
    }
}

} // namespace
} // namespace gr::qec::test
