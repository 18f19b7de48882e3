#pragma once

#include "decode/api/results.h"
#include "decode/common/tanner_graph.h"
#include "decode/osd/search.h"
#include "gpu/warp_lanes.h"

#include <algorithm>
#include <cstring>

// Ordered-statistics decoding, for a shot that belief propagation gave up on. It takes the columns
// from the likeliest on, and keeps each that is independent of those before it. Gauss-Jordan
// elimination is applied to the identity in place of the check matrix, so a column's reduced form
// is the sum of a few of its bit-packed vectors: one for each of the column's checks.

namespace gr::qec::decode::osd {

/// What the decoder needs to know of the model and the parameters.
struct problem_view : tanner_view {
    /// The checks of each column.
    util::csr_view columns;
    uint32_t num_columns;
    search wanted;
};

/// Where a shot's arrays are, in words.
struct room_layout {
    QEC_HOST_DEVICE explicit room_layout(const problem_view& graph) {
        const size_t num_checks = graph.syndrome_map.num_checks;
        const size_t for_vectors = (num_checks + 1) * stride(num_checks);
        const size_t for_keys = size_t{2} * graph.num_columns;
        costs = util::round_up<size_t>(for_vectors > for_keys ? for_vectors : for_keys, 2);
        order = costs + 2 * num_checks;
        pivots = order + graph.num_columns;
        pivoted = pivots + num_checks;
        latest = pivoted + stride(num_checks);
        front = latest + stride(num_checks);
        size = util::round_up<size_t>(front + graph.wanted.order + 1, 4);
    }

    /// Odd, so that threads on neighbouring vectors meet different banks.
    QEC_HOST_DEVICE static uint32_t stride(uint32_t num_checks) {
        return (num_checks + 31) / 32 | 1;
    }

    size_t costs, order, pivots, pivoted, latest, front, size;
};

/// A Team is as reference_decoder's, with the barrier reduce_min(uint64_t) too.
template <class Team>
class ordered_decoder {
public:
    QEC_HOST_DEVICE ordered_decoder(Team team, const problem_view& graph, uint32_t* room)
        : d_team(team), d_graph(graph), d_search(graph.wanted),
          d_num_checks(graph.syndrome_map.num_checks), d_stride(room_layout::stride(d_num_checks)),
          d_room(room), d_at(graph) {}

    /// Decodes the shot from its marginals. If no errors explain it, its observables stay as they
    /// were. Returns false if it was stopped.
    QEC_HOST_DEVICE bool decode(const batch& shots, size_t shot) {
        sort(shots.marginals, shot);
        start(shots.detectors + shot * d_graph.syndrome_map.detector_bytes);
        if (!eliminate(shots.stop))
            return false;
        bool is_left_over = false;
        share(d_stride,
              [&](uint32_t at) { is_left_over |= (syndrome()[at] & ~pivoted()[at]) != 0; });
        if (!d_team.any(is_left_over))
            answer(lightest(), shots, shot);
        else if (d_team.rank() == 0)
            write_result(shots, shot, shot_status::unexplained, 0);
        d_team.sync();
        return true;
    }

private:
    static constexpr uint32_t in_basis = 1U << 31;
    static constexpr uint64_t nothing = UINT64_MAX;

    template <class Body>
    QEC_HOST_DEVICE void share(uint32_t count, Body body) const {
        for (uint32_t index = d_team.rank(); index < count; index += d_team.size())
            body(index);
    }

    /// What the eliminations so far have made of that check's unit vector.
    QEC_HOST_DEVICE uint32_t* vector(uint32_t check) const {
        return d_room + size_t{check} * d_stride;
    }
    QEC_HOST_DEVICE uint32_t* syndrome() const { return vector(d_num_checks); }
    /// The columns from the likeliest, marked `in_basis`.
    QEC_HOST_DEVICE uint32_t* order() const { return d_room + d_at.order; }
    /// A bit for each row that has a column of the basis, that column, and what flipping it adds to
    /// the weight of the solution of order 0.
    QEC_HOST_DEVICE uint32_t* pivoted() const { return d_room + d_at.pivoted; }
    QEC_HOST_DEVICE uint32_t* pivots() const { return d_room + d_at.pivots; }
    QEC_HOST_DEVICE int64_t* costs() const {
        return reinterpret_cast<int64_t*>(d_room + d_at.costs);
    }
    /// The first columns outside the basis.
    QEC_HOST_DEVICE uint32_t* front() const { return d_room + d_at.front; }

    QEC_HOST_DEVICE uint32_t reduced(uint32_t column, uint32_t word) const {
        uint32_t sum = 0;
        for (uint32_t at = d_graph.columns.begin(column); at < d_graph.columns.end(column); ++at)
            sum ^= vector(d_graph.columns.entries[at])[word];
        return sum;
    }

    /// Orders the columns by their marginals, and then by their indices.
    QEC_HOST_DEVICE void sort(const float* marginals, size_t shot) const {
        const uint32_t count = d_graph.num_columns;
        auto* keys = reinterpret_cast<uint64_t*>(d_room);
        share(count, [&](uint32_t column) {
            const float marginal = marginals[d_graph.marginal_index(shot, column)] + 0.0F;
            uint32_t bits = 0;
            std::memcpy(&bits, &marginal, sizeof(bits));
            keys[column] = uint64_t{bits >> 31 != 0 ? ~bits : bits | 1U << 31} << 32 | column;
        });
#ifdef __CUDA_ARCH__
        // A bitonic network whose comparisons all point one way, so that it needs no padding.
        for (uint32_t half = 1; half < count; half *= 2) {
            for (uint32_t apart = half; apart > 0; apart /= 2) {
                d_team.sync();
                share(count, [&](uint32_t low) {
                    const uint32_t high = low ^ (apart == half ? 2 * half - 1 : apart);
                    if (low < high && high < count && keys[high] < keys[low]) {
                        const uint64_t moved = keys[low];
                        keys[low] = keys[high];
                        keys[high] = moved;
                    }
                });
            }
        }
#else
        std::sort(keys, keys + count);
#endif
        d_team.sync();
        share(count, [&](uint32_t place) { order()[place] = static_cast<uint32_t>(keys[place]); });
        d_team.sync();
    }

    QEC_HOST_DEVICE void start(const uint8_t* detectors) const {
        share(d_num_checks * d_stride, [&](uint32_t at) {
            const uint32_t check = at / d_stride;
            d_room[at] = at % d_stride == check / 32 ? 1U << check % 32 : 0;
        });
        share(d_stride, [&](uint32_t word) {
            uint32_t bits = 0;
            for (uint32_t bit = 0; bit < 32 && 32 * word + bit < d_num_checks; ++bit)
                bits |= (d_graph.syndrome_map.syndrome(detectors, 32 * word + bit) ? 1U : 0U)
                        << bit;
            syndrome()[word] = bits;
            pivoted()[word] = 0;
        });
        d_team.sync();
    }

    /// The team tries as many columns at once as it has a thread for each word of.
    QEC_HOST_DEVICE bool eliminate(gpu::stop_view stop) const {
        constexpr uint32_t steps_per_stop_check = 512;
        const uint32_t at_once = d_team.size() > d_stride ? d_team.size() / d_stride : 1;
        for (uint32_t next = 0, steps = 1; next < d_graph.num_columns; ++steps) {
            const uint32_t left = d_graph.num_columns - next;
            uint64_t first = nothing;
            share((left < at_once ? left : at_once) * d_stride, [&](uint32_t task) {
                const uint32_t place = at_once == 1 ? next : next + task / d_stride;
                const uint32_t word = at_once == 1 ? task : task % d_stride;
                const uint32_t fresh = reduced(order()[place], word) & ~pivoted()[word];
                if (fresh != 0 && first == nothing)
                    first = uint64_t{place} << 32 | (32 * word + gpu::lowest_set_bit(fresh));
            });
            first = d_team.reduce_min(first);
            next = first == nothing ? next + at_once : (first >> 32) + 1;
            if (first != nothing)
                pivot_on(first >> 32, static_cast<uint32_t>(first));
            if (steps % steps_per_stop_check == 0 && d_team.should_stop(stop, 0, 1))
                return false;
        }
        return true;
    }

    QEC_HOST_DEVICE void pivot_on(uint32_t place, uint32_t row) const {
        const uint32_t column = order()[place];
        const uint32_t own_word = row / 32;
        const uint32_t own_bit = 1U << row % 32;
        const uint32_t stride = d_stride;
        uint32_t* const others = d_room + d_at.latest;
        share(stride, [&](uint32_t word) {
            others[word] = reduced(column, word) ^ (word == own_word ? own_bit : 0);
        });
        d_team.sync();
        share(d_num_checks + 1, [&](uint32_t check) {
            uint32_t* const changed = vector(check);
            if ((changed[own_word] & own_bit) != 0)
                for (uint32_t word = 0; word < stride; ++word)
                    changed[word] ^= others[word];
        });
        if (d_team.rank() == 0) {
            order()[place] |= in_basis;
            pivots()[row] = column;
            pivoted()[own_word] |= own_bit;
        }
        d_team.sync();
    }

    /// The sets that the search tries are numbered, from 0 for the empty one. Some numbers stand
    /// for that one again.
    QEC_HOST_DEVICE uint32_t num_sets() const {
        if (d_search.tries == search::combinations)
            return 1 + d_graph.num_columns + d_num_in_front * d_num_in_front;
        return d_search.tries == search::exhaustive ? 1U << d_num_in_front : 1;
    }

    template <class Visit>
    QEC_HOST_DEVICE void for_columns_in(uint32_t set, Visit visit) const {
        if (d_search.tries == search::exhaustive || set == 0) {
            for (; set != 0; set &= set - 1)
                visit(front()[gpu::lowest_set_bit(set)]);
        } else if (set <= d_graph.num_columns) {
            if (order()[set - 1] < in_basis)
                visit(order()[set - 1]);
        } else if (const uint32_t pair = set - 1 - d_graph.num_columns;
                   pair / d_num_in_front < pair % d_num_in_front) {
            visit(front()[pair / d_num_in_front]);
            visit(front()[pair % d_num_in_front]);
        }
    }

    /// Calls `visit` with each row of the basis that the set flips, and `also` does not.
    template <class Visit>
    QEC_HOST_DEVICE void for_rows_in(uint32_t set, uint32_t word, uint32_t also,
                                     Visit visit) const {
        for_columns_in(set, [&](uint32_t column) { also ^= reduced(column, word); });
        for (; also != 0; also &= also - 1)
            visit(32 * word + gpu::lowest_set_bit(also));
    }

    /// The set that gives the lightest solution, and the first such.
    QEC_HOST_DEVICE uint32_t lightest() {
        const int64_t* weights = d_graph.weights;
        share(d_num_checks, [&](uint32_t row) {
            if ((pivoted()[row / 32] >> row % 32 & 1) != 0)
                costs()[row] = (syndrome()[row / 32] >> row % 32 & 1) != 0 ? -weights[pivots()[row]]
                                                                           : weights[pivots()[row]];
        });
        uint32_t count = 0;
        if (d_team.rank() == 0)
            for (uint32_t place = 0; place < d_graph.num_columns && count < d_search.order; ++place)
                if (order()[place] < in_basis)
                    front()[count++] = order()[place];
        d_num_in_front = d_team.reduce_min(d_team.rank() == 0 ? count : nothing);

        int64_t least = 0;
        uint32_t best = 0;
        share(num_sets(), [&](uint32_t set) {
            int64_t change = 0;
            for_columns_in(set, [&](uint32_t column) { change += weights[column]; });
            for (uint32_t word = 0; word < d_stride; ++word)
                for_rows_in(set, word, 0, [&](uint32_t row) { change += costs()[row]; });
            best = change < least ? set : best;
            least = change < least ? change : least;
        });
        const uint64_t rising = INT64_MAX + least;
        return d_team.reduce_min(d_team.reduce_min(rising) == rising ? best : nothing);
    }

    QEC_HOST_DEVICE void answer(uint32_t set, const batch& shots, size_t shot) const {
        const tanner_view& problem = d_graph;
        const uint32_t num_bytes =
            shots.observables != nullptr ? problem.syndrome_map.observable_bytes : 0;
        uint8_t* prediction = shots.observables + shot * num_bytes;
        share(num_bytes, [&](uint32_t byte) {
            prediction[byte] = problem.syndrome_map.deterministic_observables[byte];
        });
        d_team.sync();
        int64_t weight = 0;
        const auto choose = [&](uint32_t column) {
            weight += problem.weights[column];
            for (uint32_t at = problem.observables.begin(column);
                 num_bytes > 0 && at < problem.observables.end(column); ++at)
                util::atomic_flip_bit(prediction, problem.observables.entries[at]);
        };
        if (d_team.rank() == 0)
            for_columns_in(set, choose);
        share(d_stride, [&](uint32_t word) {
            for_rows_in(set, word, syndrome()[word], [&](uint32_t row) { choose(pivots()[row]); });
        });
        weight = d_team.sum(weight);
        if (d_team.rank() == 0)
            write_result(shots, shot, shot_status::solved,
                         static_cast<double>(weight) * weight_unit);
    }

    Team d_team;
    const problem_view& d_graph;
    const search d_search;
    const uint32_t d_num_checks;
    const uint32_t d_stride;
    uint32_t* const d_room;
    const room_layout d_at;
    uint32_t d_num_in_front = 0;
};

} // namespace gr::qec::decode::osd
