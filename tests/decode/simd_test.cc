// Tests that the SIMD implementation of Relay-BP gives the reference implementation's bits.

#include "decode/api/decoder.h"
#include "decode/registry.h"
#include "random_rows.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <set>

namespace gr::qec::test {
namespace {

using namespace std::string_literals;

/// A decoder's outputs for all shots, and the description of its plan.
struct answers {
    std::vector<uint8_t> observables;
    std::vector<uint8_t> status;
    std::vector<double> weight;
    std::vector<uint32_t> iterations;
    std::string method;
};

/// A random model and shots of it. Some shots are empty, and some no error explains.
struct sample {
    explicit sample(unsigned seed) : random(seed + 1) {
        const size_t num_checks = 12 + 9 * (seed % 5);
        const util::csr_matrix errors =
            random_rows(seed, seed % 8 == 7 ? 700 : 3 * num_checks, num_checks, 2 + seed % 11);
        // The model has a check with one error, a check with none, and an error above one half.
        std::string text = fmt::format("error(0.02) D0 D{}\ndetector D{}\nerror(0.9) D1 D2 L3\n",
                                       num_checks, num_checks + 1);
        for (size_t error = 0; error < errors.size(); ++error)
            // There are few distinct priors, so that minima and weights tie.
            text += fmt::format("error({}) D{} L{}\n", error == 5 ? 0.5 : pick({0.001, 0.02, 0.06}),
                                fmt::join(errors[error], " D"), random() % 11);
        dem = model::from_dem_text(text);
        detectors.resize(num_shots * dem->detector_bytes());
        for (size_t shot = 0; shot < num_shots; ++shot) {
            std::vector<uint32_t> flips{1, 2};
            for (size_t count = random() % 6; count > 0; --count)
                std::ranges::copy(errors[random() % errors.size()], std::back_inserter(flips));
            if (shot % 29 == 0)
                flips.push_back(num_checks + shot % 2);
            for (const uint32_t bit : flips)
                detectors[shot * dem->detector_bytes() + bit / 8] ^= 1 << bit % 8;
        }
    }

    template <class T>
    T pick(std::initializer_list<T> choices) {
        return choices.begin()[random() % choices.size()];
    }

    std::string any(std::initializer_list<const char*> choices) { return pick(choices); }

    /// Three random rows for `explicit_gammas`.
    std::vector<double> gamma_rows() {
        std::vector<double> rows(3 * dem->num_errors());
        std::ranges::generate(rows, [this] { return pick({-0.3, 0.0, 0.2, 0.7}); });
        return rows;
    }

    parameter_map relay_parameters() {
        parameter_map result{{"pre_iter", any({"1", "4", "9"})},
                             {"set_max_iter", any({"1", "3", "7"})},
                             {"num_sets", any({"0", "2", "6"})},
                             {"stop_nconv", any({"1", "3"})},
                             {"stopping_criterion", any({"nconv", "nconv", "pre_iter", "all"})},
                             {"gamma0", any({"0", "0.125", "-0.3"})},
                             {"alpha", any({"1", "0", "0.8"})},
                             {"max_data_value", any({"1e28", "9", "3"})},
                             {"iteration_budget", any({"1000", "11"})},
                             {"gamma_ensemble_size", any({"1", "3"})}};
        if (random() % 3 == 0)
            result["explicit_gammas"] = gamma_rows();
        return result;
    }

    parameter_map qldpc_parameters() {
        return {{"bp_method", "3"s},
                {"composition", any({"0", "1"})},
                {"max_iterations", any({"5", "8"})},
                {"iter_per_check", any({"2", "3"})},
                {"gamma0", "0.2"s},
                {"gamma_dist", "-0.2,0.6"s},
                {"srelay_config.pre_iter", any({"0", "4"})},
                {"srelay_config.num_sets", "3"s}};
    }

    /// Decodes the shots in unequal batches, which are all in flight at once.
    answers decoded(const std::string& name, const parameter_map& parameters,
                    bool is_stopped = false) const {
        gpu::device& host = gpu::host_device();
        const decode::prepared planned = decode::prepare(name, *dem, parameters, host);
        gpu::stop_flag stop(host);
        stop.set(is_stopped);
        answers result{std::vector<uint8_t>(num_shots * dem->observable_bytes(), 0xff),
                       std::vector<uint8_t>(num_shots, 0xff), std::vector<double>(num_shots),
                       std::vector<uint32_t>(num_shots), planned.plan->method};
        std::vector<std::unique_ptr<decode::worker>> workers;
        std::vector<std::unique_ptr<gpu::queue>> queues;
        for (size_t first = 0; first < num_shots; first += 2 * first + 1) {
            workers.push_back(planned.plan->make_worker(num_shots));
            workers.back()->enqueue(*queues.emplace_back(host.make_queue()),
                                    {std::min(2 * first + 1, num_shots - first),
                                     &detectors[first * dem->detector_bytes()],
                                     &result.observables[first * dem->observable_bytes()],
                                     &result.status[first], &result.weight[first],
                                     &result.iterations[first], stop.view()});
        }
        for (const auto& queue : queues)
            queue->finish();
        return result;
    }

    static constexpr size_t num_shots = 200;
    std::minstd_rand random;
    std::optional<model> dem;
    std::vector<uint8_t> detectors;
};

/// Expects the same outputs from two different implementations.
void expect_same(const answers& got, const answers& expected) {
    EXPECT_NE(got.method, expected.method);
    EXPECT_EQ(got.status, expected.status) << got.method;
    EXPECT_EQ(got.iterations, expected.iterations) << got.method;
    EXPECT_EQ(got.weight, expected.weight) << got.method;
    EXPECT_EQ(got.observables, expected.observables) << got.method;
}

/// The same parameters, for the reference implementation.
parameter_map scalar(parameter_map parameters) {
    parameters["kernel"] = "generic"s;
    return parameters;
}

TEST(simd_bp, give_the_scalar_decoders_bits_with_every_instruction_set) {
    const int64_t supported = hwy::SupportedTargets();
    std::set<uint8_t> statuses;
    for (unsigned seed = 0; seed < 48; ++seed) {
        SCOPED_TRACE(seed);
        sample shots(seed);
        const bool is_relay = seed % 4 != 0;
        const std::string name = is_relay ? "relay_bp" : "nv-qldpc-decoder";
        parameter_map parameters = is_relay ? shots.relay_parameters() : shots.qldpc_parameters();
        parameters["threads"] = shots.any({"1", "3"});
        const answers expected = shots.decoded(name, scalar(parameters));
        statuses.insert(expected.status.begin(), expected.status.end());
        // The lowest bit is the best target.
        for (int64_t targets = supported; targets != 0; targets &= targets - 1) {
            hwy::SetSupportedTargetsForTest(targets);
            expect_same(shots.decoded(name, parameters), expected);
        }
        hwy::SetSupportedTargetsForTest(0);
    }
    EXPECT_EQ(statuses, (std::set<uint8_t>{0, 1, 2}));
}

TEST(simd_bp, draw_the_strengths_of_legs_too_late_to_keep) {
    const sample shots(2);
    const parameter_map parameters{
        {"pre_iter", "1"s}, {"set_max_iter", "1"s}, {"num_sets", "1100"s}, {"stop_nconv", "1050"s}};
    expect_same(shots.decoded("relay_bp", parameters),
                shots.decoded("relay_bp", scalar(parameters)));
}

TEST(simd_bp, drop_the_shots_of_a_stopped_batch) {
    const answers got = sample(1).decoded("relay_bp", {}, true);
    EXPECT_EQ(got.status, std::vector<uint8_t>(sample::num_shots, 0xff));
}

} // namespace
} // namespace gr::qec::test
