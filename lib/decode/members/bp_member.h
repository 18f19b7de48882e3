#pragma once

// The ensemble's member for any model. It has three steps:
// 1. A few iterations of belief propagation, from perturbed priors, give each column a likelihood.
// 2. Gaussian elimination takes the likeliest columns until they span the syndrome, and then some
//    more. That gives a first solution, as in ordered-statistics decoding (arXiv:1904.02703).
// 3. Many further columns are in that span, and each of them closes a cycle. While some cycle
//    lowers the solution's weight under the true priors, the best one is flipped. Its column enters
//    the basis, so that the cycles always are those of the present solution.
//
// The numbers of columns in steps 2 and 3 follow the number of detection events, so the cost of
// those steps depends on the shot far more than on the model.

#include "decode/api/member.h"
#include "decode/members/basis.h"
#include "decode/members/column_order.h"

namespace gr::qec::decode::members {

/// The team of one host thread. A member's team is one of those in decode/common/teams.h, and also
/// names the `lanes` of its warps.
struct host_team : one_thread {
    using lanes = gpu::warp_lanes;
};

/// What a member needs to know of the model.
struct member_view {
    decode::syndrome_map syndrome_map;
    /// Each column's index among the model's errors.
    const uint32_t* errors;
    propagation_view graph;
    basis_view matrix;
    uint32_t num_iterations;
    /// Most shots with few detection events need only member 0, and little belief propagation. So
    /// that member runs one iteration, and one more for each this many events.
    uint32_t events_per_iteration;
    /// For each detection event, this many columns are eliminated after the syndrome is spanned.
    uint32_t eliminated_per_event;
    /// For each detection event, this many further columns are tried for cycles.
    uint32_t tried_per_event;
    /// The most times that all those columns are tried.
    uint32_t max_passes;
    /// Whether each shot brings its own priors.
    bool has_varying_priors;
};

/// The arrays of one member. Belief propagation ends before the other steps begin, so they use the
/// same fast memory.
struct member_arrays {
    QEC_HOST_DEVICE member_arrays(const member_view& model, scratch_unit* fast_memory,
                                  scratch_unit* slow_memory)
        : early{fast_memory}, late{fast_memory}, slow{slow_memory}, beliefs(model.graph, early),
          order(model.graph, late, slow), best_move(late.take<uint64_t>(1)),
          count(late.take<uint32_t>(1)), improving(slow.take<uint32_t>(model.graph.num_columns)),
          matrix(model.matrix, late, slow) {}

    /// The size of the fast memory, in scratch units.
    size_t fast_size() const { return std::max(early.used, late.used); }

    scratch_carver early, late, slow;
    propagation_arrays beliefs;
    order_arrays order;
    /// The best cycle so far, with its column in the lower half.
    uint64_t* best_move;
    /// A counter for the whole team, such as the length of a list that it is writing.
    uint32_t* count;
    /// The columns whose cycles lowered the weight when they were last all tried.
    uint32_t* improving;
    basis_arrays matrix;
};

/// Runs members with a team of threads, one after another.
template <class Team>
class bp_member {
public:
    QEC_HOST_DEVICE bp_member(Team team, const member_view& model, scratch_unit* fast_memory,
                              scratch_unit* slow_memory)
        : d_team(team), d_model(model), d_arrays(model, fast_memory, slow_memory) {}

    /// Writes the task's row of solutions. Returns false if it was stopped.
    template <bool MayVary = true>
    QEC_HOST_DEVICE bool run(const member_tasks& tasks, size_t task) const {
        const syndrome_map& map = d_model.syndrome_map;
        const uint8_t* detectors = tasks.shots.detectors + tasks.shot_of(task) * map.detector_bytes;
        const uint32_t num_events = count_events(detectors);
        const uint32_t member = tasks.member_of(task);
        const uint32_t max_iterations =
            member == 0 ? 1 + num_events / d_model.events_per_iteration : UINT32_MAX;
        const column_llrs llrs{llrs_of_shot<MayVary>(tasks.shots, tasks.shot_of(task)),
                               d_model.errors};
        propagation(d_team, d_model.graph, d_arrays.beliefs, llrs)
            .run(map, detectors, member, gpu::smaller(d_model.num_iterations, max_iterations),
                 d_arrays.order.likelihoods);

        column_order order(d_team, d_model.graph.num_columns, d_arrays.order);
        basis solution(d_team, d_model.matrix, d_arrays.matrix, map, detectors, llrs);
        if (!eliminate(order, solution, num_events, tasks.shots.stop))
            return false;
        uint32_t length = solution_rows::unexplained;
        if (solution.spans_syndrome()) {
            solution.complete(order.entries());
            order.extend_unsorted(order.size() + d_model.tried_per_event * (num_events + 1));
            if (!improve(order, solution, tasks.shots.stop))
                return false;
            length = counted([&] {
                solution.for_each_chosen([&](uint32_t column) {
                    tasks.solutions.row(task)[team_add(*d_arrays.count, 1)] =
                        d_model.errors[column];
                });
            });
        }
        if (d_team.rank() == 0)
            tasks.solutions.lengths[task] = length;
        d_team.sync();
        return true;
    }

private:
    /// The stop flag is read after this many windows or exchanges, so only large models read it.
    static constexpr uint32_t steps_per_stop_check = 128;

    /// Calls `step`, which counts in `d_arrays.count`, and returns that count to all threads.
    template <class Step>
    QEC_HOST_DEVICE uint32_t counted(Step step) const {
        d_team.sync();
        if (d_team.rank() == 0)
            *d_arrays.count = 0;
        d_team.sync();
        step();
        d_team.sync();
        return *d_arrays.count;
    }

    /// Returns the shot's number of detection events. The whole team must call it.
    QEC_HOST_DEVICE uint32_t count_events(const uint8_t* detectors) const {
        const uint32_t count = counted([&] {
            for_each_index(d_team, d_model.syndrome_map.num_checks, [&](uint32_t check) {
                if (d_model.syndrome_map.syndrome(detectors, check))
                    team_add(*d_arrays.count, 1);
            });
        });
        // Belief propagation is about to use the counter's memory.
        d_team.sync();
        return count;
    }

    /// Builds the basis. Returns false if it was stopped.
    QEC_HOST_DEVICE bool eliminate(column_order<Team>& order, basis<Team>& solution,
                                   uint32_t num_events, gpu::stop_view stop) const {
        constexpr uint32_t window_size = basis_arrays::window_size;
        const uint32_t num_further = d_model.eliminated_per_event * num_events;
        uint32_t end = d_model.graph.num_columns;
        bool was_spanned = false;
        for (uint32_t next = 0, step = 1; next < end; ++step) {
            const uint32_t count = gpu::smaller(window_size, end - next);
            // Each extension reads all likelihoods, so it takes what will probably be needed.
            if (next + count > order.size())
                order.extend(was_spanned ? end
                                         : 2 * (next + num_events) + window_size + num_further);
            solution.add_columns(order.entries(), next, count);
            next += count;
            if (!was_spanned && solution.spans_syndrome()) {
                was_spanned = true;
                end = gpu::smaller(end, next + num_further);
            }
            if (d_team.should_stop(stop, step, steps_per_stop_check))
                return false;
        }
        return true;
    }

    /// Flips the cycles of the listed columns while that lowers the weight. Returns false if it was
    /// stopped.
    QEC_HOST_DEVICE bool improve(const column_order<Team>& order, const basis<Team>& solution,
                                 gpu::stop_view stop) const {
        // An exchange leaves the span as it is, so a column outside it is struck off the list.
        constexpr uint64_t struck_off = UINT64_MAX;
        uint32_t step = 0;
        for (uint32_t pass = 0; pass < d_model.max_passes; ++pass) {
            const uint32_t num_improving = counted([&] {
                for_each_index(d_team, order.size(), [&](uint32_t position) {
                    const uint64_t entry = order.entries()[position];
                    if (entry == struck_off)
                        return;
                    const auto column = static_cast<uint32_t>(entry);
                    const int64_t change = solution.weight_change(column);
                    if (change == basis<Team>::not_in_span)
                        order.entries()[position] = struck_off;
                    else if (change < 0)
                        d_arrays.improving[team_add(*d_arrays.count, 1)] = column;
                });
            });
            if (num_improving == 0)
                break;
            while (flip_best_cycle(solution, num_improving))
                if (d_team.should_stop(stop, ++step, steps_per_stop_check))
                    return false;
        }
        return true;
    }

    /// Flips the best cycle among the columns in `improving`, if it still lowers the weight.
    /// Returns whether it did.
    QEC_HOST_DEVICE bool flip_best_cycle(const basis<Team>& solution, uint32_t count) const {
        constexpr uint64_t no_move = UINT64_MAX;
        if (d_team.rank() == 0)
            *d_arrays.best_move = no_move;
        d_team.sync();
        for_each_index(d_team, count, [&](uint32_t at) {
            const uint32_t column = d_arrays.improving[at];
            if (const int64_t change = solution.weight_change(column); change < 0) {
                const uint64_t key = UINT32_MAX - gpu::smaller<int64_t>(-change, UINT32_MAX);
                team_min(*d_arrays.best_move, key << 32 | column);
            }
        });
        d_team.sync();
        const uint64_t move = *d_arrays.best_move;
        if (move != no_move)
            solution.exchange(static_cast<uint32_t>(move));
        return move != no_move;
    }

    Team d_team;
    const member_view& d_model;
    const member_arrays d_arrays;
};

} // namespace gr::qec::decode::members
