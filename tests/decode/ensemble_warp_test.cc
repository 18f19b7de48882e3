// Tests an ensemble's synthesis on a worked example, and that its members and its own steps give
// the same answers on simulated warps as on one thread, so that they are checked without a GPU.

#include "decode/compose/ensemble_gap_step.h"
#include "decode/fiber_warp.h"
#include "decode/members/tables.h"
#include "model/dem/model_data.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <set>

namespace gr::qec::test {
namespace {

using namespace decode;
using error_set = std::set<uint32_t>;

/// A model's tables on the host.
struct ensemble_tables {
    explicit ensemble_tables(const std::string& text)
        : source(model::from_dem_text(text)), graph(tanner_graph_of(source, {"", {}, {}})),
          view(ensemble::upload_model(model_data::of(source).get_error_model(), graph, memory)) {}

    gpu::arena memory{gpu::host_device()};
    const model source;
    const tanner_graph graph;
    const ensemble::model_view view;
};

/// Returns a model of local errors with many ties, in which two detectors have far more errors.
std::string random_model(std::mt19937& random) {
    constexpr uint32_t num_detectors = 280;
    std::string text;
    for (uint32_t error = 0; error < 1500; ++error) {
        text += fmt::format("error({}) L{}", 0.01 * static_cast<double>(1 + random() % 3),
                            random() % 20 == 0 ? random() % 70 : 0);
        text += error % 5 == 0 ? " D0" : error % 17 == 0 ? " D1" : "";
        const uint32_t first = random() % num_detectors;
        for (uint32_t count = 1 + random() % (error % 50 == 0 ? 14 : 4); count > 0; --count)
            text += fmt::format(" D{}", (first + random() % 14) % num_detectors);
        text += "\n";
    }
    return text;
}

/// Runs the tasks, with one thread if `num_warps` is 0.
void run_members(const tanner_graph& graph, const member_tasks& tasks, uint32_t num_warps) {
    gpu::arena memory(gpu::host_device());
    members::member_view model =
        members::upload_member_tables(graph, num_warps == 0 ? 1 : fiber_warp::size, memory);
    model.matrix.num_fast_slots += 20 * num_warps;
    const members::member_arrays sizes(model, nullptr, nullptr);
    // A member must not depend on what its memory holds.
    scratch_unit junk{};
    std::ranges::fill(junk.bytes, 0xA5);
    std::vector<scratch_unit> fast(sizes.fast_size(), junk);
    std::vector<scratch_unit> slow(sizes.slow.used, junk);
    const auto run_all = [&](auto team) {
        for (size_t task = 0; task < tasks.size(); ++task)
            members::bp_member(team, model, fast.data(), slow.data()).run(tasks, task);
    };
    if (num_warps == 0)
        run_all(members::host_team{});
    else
        fiber_warp::run([&] { run_all(fiber_warp::block_team{}); }, num_warps);
}

TEST(ensemble, gives_warps_the_answers_of_one_thread) {
    constexpr uint32_t num_members = 4;
    std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): tests are seeded
    const gpu::stop_flag never_raised(gpu::host_device());
    const ensemble_tables tables(random_model(random));
    const ensemble::model_view& view = tables.view;
    std::vector<uint8_t> error_parities(view.num_errors);
    std::iota(error_parities.begin(), error_parities.end(), 0);
    size_t num_pooled = 0;
    for (const int num_errors : {0, 2, 14, 70}) {
        std::vector<uint8_t> shot(tables.source.detector_bytes());
        for (int count = 0; count < num_errors; ++count)
            for (const uint32_t detector :
                 tables.graph.checks[random() % tables.graph.checks.size()])
                util::flip_bit(shot.data(), detector);

        const auto answer = [&](uint32_t num_warps) {
            gpu::arena memory(gpu::host_device());
            std::vector<uint8_t> observables(tables.source.observable_bytes());
            double weight = -1;
            const batch one_shot{1,       shot.data(), observables.data(), nullptr,
                                 &weight, nullptr,     never_raised.view()};
            const size_t scratch_size = ensemble::step_arrays(view, nullptr).memory.used;
            const ensemble::step_context context{
                view,
                one_shot,
                memory.zeros<ensemble::shot_state>(1),
                memory.zeros<uint32_t>(size_t{ensemble::shot_state::max_classes} *
                                       view.max_length()),
                memory.zeros<uint32_t>(3),
                memory.zeros<uint32_t>(1),
                memory.zeros<scratch_unit>(scratch_size),
                scratch_size};
            const auto run_step = [&](const auto& step) {
                if (num_warps == 0)
                    step.template run<gpu::warp_lanes>(0, 0);
                else
                    fiber_warp::run([&] { step.template run<fiber_warp>(0, 0); });
            };

            std::vector<error_set> solutions;
            std::vector<std::pair<int64_t, uint32_t>> classes;
            run_step(ensemble::screen_step{context});
            if (*context.next_count > 0) {
                ++num_pooled;
                const solution_rows rows{
                    view.max_length(), memory.zeros<uint32_t>(num_members),
                    memory.zeros<uint32_t>(size_t{num_members} * view.max_length())};
                run_members(tables.graph, {one_shot, 0, num_members, rows}, num_warps);
                for (uint32_t task = 0; task < num_members; ++task)
                    solutions.emplace_back(rows.row(task), rows.row(task) + rows.lengths[task]);
                run_step(ensemble::pool_step{context, rows, num_members, {}, false});
                const ensemble::shot_state& state = *context.states;
                for (const ensemble::class_best& kept : std::span(state.classes, state.num_classes))
                    classes.emplace_back(kept.sums.weight, kept.votes);
                run_step(ensemble::pool_step{context, rows, 0, {}, true});
                EXPECT_LE(static_cast<double>(state.lower_bound) * weight_unit, weight);
            }
            EXPECT_GE(weight, 0);

            float gap = -1;
            std::vector<uint8_t> forced_row(view.syndrome_map.num_checks / 8 + 1);
            ensemble::gap_step first_gap_step{context, error_parities.data()};
            first_gap_step.shots.gap = &gap;
            first_gap_step.answers = memory.zeros<ensemble::answer_summary>(1);
            first_gap_step.forced_rows = forced_row.data();
            first_gap_step.max_gap = HUGE_VALF;
            run_step(first_gap_step);
            EXPECT_GE(gap, 0);
            return std::tuple(solutions, classes, observables, weight, gap, forced_row,
                              first_gap_step.answers->parities);
        };
        EXPECT_EQ(answer(num_errors == 70 ? 3 : 1), answer(0)) << num_errors;
    }
    EXPECT_GE(num_pooled, 4);
}

TEST(ensemble, synthesis_takes_the_better_side_of_each_piece) {
    // Each of the three detectors has a light error and a heavy one. The last pair differs in
    // class.
    const ensemble_tables tables("error(0.1) D0\nerror(0.1) D0 D3\nerror(0.1) D3\n"
                                 "error(0.1) D1\nerror(0.1) D1 D4\nerror(0.1) D4\n"
                                 "error(0.1) D2\nerror(0.05) D2 L0");
    const ensemble::model_view& view = tables.view;
    std::vector<scratch_unit> scratch(ensemble::step_arrays(view, nullptr).memory.used);
    std::vector<uint32_t> rows(size_t{ensemble::shot_state::max_classes} * view.max_length());
    ensemble::shot_state state{};
    ensemble::synthesis<gpu::warp_lanes> pool(
        view, ensemble::step_arrays(view, scratch.data()).pieces, state, rows.data());
    for (const std::vector<uint32_t>& solution : {std::vector<uint32_t>{0, 4, 5, 7}, {6, 1, 2, 3}})
        pool.add(solution.data(), solution.size());

    const auto errors_of = [&](const ensemble::class_best& kept) {
        return error_set(pool.errors_of(kept), pool.errors_of(kept) + kept.length);
    };
    ASSERT_EQ(state.num_classes, 2);
    EXPECT_EQ(errors_of(state.classes[0]), error_set({0, 3, 6}));
    EXPECT_EQ(errors_of(state.classes[1]), error_set({0, 3, 7}));
    const int64_t gap = state.classes[1].sums.weight - state.classes[0].sums.weight;
    EXPECT_NEAR(static_cast<double>(gap) * weight_unit, std::log(19.0 / 9), 1e-6);
    EXPECT_EQ(state.classes[0].votes, 1);
    EXPECT_EQ(state.classes[1].votes, 1);
}

} // namespace
} // namespace gr::qec::test
