#pragma once

// Ordered-statistics decoding (OSD; Panteleev and Kalachev, arXiv:1904.02703), with the searches of
// Roffe et al., arXiv:2005.07016.
//
// It sorts the columns of the check matrix from the likeliest to have happened, and keeps each that
// is independent of those before it. Those form the basis, within which exactly one set of columns
// gives the syndrome: the solution of order 0. A search then tries adding small sets of the other
// columns, each of which changes some columns of the basis, and keeps the lightest solution.
//
// Gauss-Jordan elimination is applied to the identity in place of the check matrix, which is far
// wider. Invariants:
// - transformed(k) is what the row operations so far make of the unit vector of check k. So a
//   column's reduced form is the sum of those vectors for its checks.
// - The reduced form of a column of the basis is the unit vector of its pivot row.
// - Weights are integers and ties go to the lowest index, so both back ends give the same bits.

#include "decode/api/results.h"
#include "decode/common/tanner_graph.h"
#include "decode/common/team_sort.h"
#include "decode/common/teams.h"
#include "decode/osd/search.h"
#include "gpu/warp_lanes.h"

#include <cstring>

namespace gr::qec::decode::osd {

/// What the decoder needs to know of the model and the parameters.
struct problem_view : tanner_view {
    /// The checks of each column.
    util::csr_view columns;
    uint32_t num_columns;
    search settings;
    /// Whether each shot brings its own priors.
    bool has_varying_priors;
};

/// The offsets of one shot's arrays in its scratch memory, in 32-bit words. The transformed vectors
/// come first, and the sort's keys borrow their memory.
struct scratch_layout {
    QEC_HOST_DEVICE explicit scratch_layout(const problem_view& graph) {
        const size_t num_checks = graph.syndrome_map.num_checks;
        const size_t matrix_words = (num_checks + 1) * stride(num_checks);
        const size_t key_words = size_t{2} * graph.num_columns;
        costs = util::round_up<size_t>(matrix_words > key_words ? matrix_words : key_words, 2);
        order = costs + 2 * num_checks;
        pivots = order + graph.num_columns;
        has_pivot = pivots + num_checks;
        pivot_column = has_pivot + stride(num_checks);
        first_free = pivot_column + stride(num_checks);
        size = util::round_up<size_t>(first_free + graph.settings.order + 1, 4);
    }

    /// The words in a vector that has a bit for each check. The number is odd, so that threads on
    /// neighbouring vectors use different banks of shared memory.
    QEC_HOST_DEVICE static uint32_t stride(uint32_t num_checks) {
        return (num_checks + 31) / 32 | 1;
    }

    /// osd_decoder's functions of these names say what each array holds.
    size_t costs, order, pivots, has_pivot, pivot_column, first_free;
    /// The total size.
    size_t size;
};

/// Decodes one shot with a team of threads, which is one of those in decode/common/teams.h and also
/// has reduce_min(uint64_t).
template <class Team>
class osd_decoder {
public:
    QEC_HOST_DEVICE osd_decoder(Team team, const problem_view& graph, uint32_t* scratch)
        : d_team(team), d_graph(graph), d_search(graph.settings),
          d_num_checks(graph.syndrome_map.num_checks),
          d_stride(scratch_layout::stride(d_num_checks)), d_scratch(scratch), d_layout(graph) {}

    /// Decodes the shot from its marginals. If no errors explain it, its observables stay as they
    /// were. Returns false if it was stopped.
    template <bool MayVary = true>
    QEC_HOST_DEVICE bool decode(const batch& shots, size_t shot) {
        d_shot_llrs = llrs_of_shot<MayVary>(shots, shot);
        sort(shots.marginals, shot);
        load_identity_and_syndrome(shots.detectors + shot * d_graph.syndrome_map.detector_bytes);
        if (!eliminate(shots.stop))
            return false;
        bool is_left_over = false;
        for_each_index(d_team, d_stride, [&](uint32_t at) {
            is_left_over |= (syndrome()[at] & ~has_pivot()[at]) != 0;
        });
        if (!d_team.any(is_left_over))
            write_solution(lightest_set(), shots, shot);
        else if (d_team.rank() == 0)
            write_result(shots, shot, shot_status::unexplained, 0);
        d_team.sync();
        return true;
    }

private:
    static constexpr uint32_t in_basis = 1U << 31;
    static constexpr uint64_t none_found = UINT64_MAX;

    /// What the row operations so far have made of that check's unit vector.
    QEC_HOST_DEVICE uint32_t* transformed(uint32_t check) const {
        return d_scratch + size_t{check} * d_stride;
    }
    /// The syndrome after those operations. In the end, it is the solution of order 0, by pivot
    /// row.
    QEC_HOST_DEVICE uint32_t* syndrome() const { return transformed(d_num_checks); }
    /// The columns, from the likeliest on. Those of the basis have the bit `in_basis` set.
    QEC_HOST_DEVICE uint32_t* order() const { return d_scratch + d_layout.order; }
    /// A bit for each row, which is set once that is the pivot row of a column of the basis.
    QEC_HOST_DEVICE uint32_t* has_pivot() const { return d_scratch + d_layout.has_pivot; }
    /// The column of each pivot row.
    QEC_HOST_DEVICE uint32_t* pivots() const { return d_scratch + d_layout.pivots; }
    /// For each pivot row, what flipping its column adds to the weight of the solution of order 0.
    QEC_HOST_DEVICE int64_t* costs() const {
        return reinterpret_cast<int64_t*>(d_scratch + d_layout.costs);
    }
    /// The reduced form of the column that is being added to the basis, without its pivot.
    QEC_HOST_DEVICE uint32_t* pivot_column() const { return d_scratch + d_layout.pivot_column; }
    /// The likeliest columns outside the basis, as many as the order of the search.
    QEC_HOST_DEVICE uint32_t* first_free() const { return d_scratch + d_layout.first_free; }

    QEC_HOST_DEVICE int64_t weight_of(uint32_t column) const {
        return d_graph.weight_of(column, d_shot_llrs);
    }

    /// Returns one word of the column's reduced form.
    QEC_HOST_DEVICE uint32_t reduced(uint32_t column, uint32_t word) const {
        uint32_t sum = 0;
        for (uint32_t at = d_graph.columns.begin(column); at < d_graph.columns.end(column); ++at)
            sum ^= transformed(d_graph.columns.entries[at])[word];
        return sum;
    }

    /// Orders the columns by their marginals, and then by their indices. Impossible ones come last.
    QEC_HOST_DEVICE void sort(const float* marginals, size_t shot) const {
        const uint32_t count = d_graph.num_columns;
        auto* keys = reinterpret_cast<uint64_t*>(d_scratch);
        for_each_index(d_team, count, [&](uint32_t column) {
            const float marginal =
                d_shot_llrs != nullptr && d_shot_llrs[d_graph.errors[column]] == HUGE_VAL
                    ? HUGE_VALF
                    : marginals[d_graph.marginal_index(shot, column)] + 0.0F;
            uint32_t bits = 0;
            std::memcpy(&bits, &marginal, sizeof(bits));
            keys[column] = uint64_t{bits >> 31 != 0 ? ~bits : bits | 1U << 31} << 32 | column;
        });
        team_sort(d_team, keys, count);
        for_each_index(d_team, count, [&](uint32_t position) {
            order()[position] = static_cast<uint32_t>(keys[position]);
        });
        d_team.sync();
    }

    /// Sets the transformed vectors to the identity matrix and the shot's syndrome, with no pivots
    /// yet.
    QEC_HOST_DEVICE void load_identity_and_syndrome(const uint8_t* detectors) const {
        for_each_index(d_team, d_num_checks * d_stride, [&](uint32_t at) {
            const uint32_t check = at / d_stride;
            d_scratch[at] = at % d_stride == check / 32 ? 1U << check % 32 : 0;
        });
        for_each_index(d_team, d_stride, [&](uint32_t word) {
            uint32_t bits = 0;
            for (uint32_t bit = 0; bit < 32 && 32 * word + bit < d_num_checks; ++bit)
                bits |= (d_graph.syndrome_map.syndrome(detectors, 32 * word + bit) ? 1U : 0U)
                        << bit;
            syndrome()[word] = bits;
            has_pivot()[word] = 0;
        });
        d_team.sync();
    }

    /// Builds the basis. Each step finds the first independent column among the next few, with a
    /// thread for each word of each. Returns false if it was stopped.
    QEC_HOST_DEVICE bool eliminate(gpu::stop_view stop) const {
        constexpr uint32_t steps_per_stop_check = 512;
        const uint32_t columns_per_step = d_team.size() > d_stride ? d_team.size() / d_stride : 1;
        for (uint32_t next = 0, steps = 1; next < d_graph.num_columns; ++steps) {
            const uint32_t left = d_graph.num_columns - next;
            uint64_t first = none_found;
            for_each_index(d_team, (left < columns_per_step ? left : columns_per_step) * d_stride,
                           [&](uint32_t task) {
                               const uint32_t position =
                                   columns_per_step == 1 ? next : next + task / d_stride;
                               const uint32_t word = columns_per_step == 1 ? task : task % d_stride;
                               const uint32_t unpivoted =
                                   reduced(order()[position], word) & ~has_pivot()[word];
                               if (unpivoted != 0 && first == none_found)
                                   first = uint64_t{position} << 32 |
                                           (32 * word + gpu::lowest_set_bit(unpivoted));
                           });
            first = d_team.reduce_min(first);
            next = first == none_found ? next + columns_per_step : (first >> 32) + 1;
            if (first != none_found)
                pivot_on(first >> 32, static_cast<uint32_t>(first));
            if (steps % steps_per_stop_check == 0 && d_team.should_stop(stop, 0, 1))
                return false;
        }
        return true;
    }

    /// Adds the column at that position of the order to the basis, and clears its other rows.
    QEC_HOST_DEVICE void pivot_on(uint32_t position, uint32_t row) const {
        const uint32_t column = order()[position];
        const uint32_t pivot_word = row / 32;
        const uint32_t pivot_bit = 1U << row % 32;
        const uint32_t stride = d_stride;
        uint32_t* const others = pivot_column();
        for_each_index(d_team, stride, [&](uint32_t word) {
            others[word] = reduced(column, word) ^ (word == pivot_word ? pivot_bit : 0);
        });
        d_team.sync();
        // Few vectors have the pivot's bit, so a whole warp adds to each of those.
        using lanes = gpu::warp_lanes;
        const uint32_t lane = d_team.rank() % lanes::size;
        for (uint32_t first = d_team.rank() - lane; first <= d_num_checks; first += d_team.size()) {
            const uint32_t check = first + lane;
            uint32_t changed = lanes::ballot(check <= d_num_checks &&
                                             (transformed(check)[pivot_word] & pivot_bit) != 0);
            for (lanes::sync(); changed != 0; changed &= changed - 1)
                for (uint32_t word = lane; word < stride; word += lanes::size)
                    transformed(first + gpu::lowest_set_bit(changed))[word] ^= others[word];
        }
        if (d_team.rank() == 0) {
            order()[position] |= in_basis;
            pivots()[row] = column;
            has_pivot()[pivot_word] |= pivot_bit;
        }
        d_team.sync();
    }

    /// The search numbers the sets of columns that it tries, and set 0 is empty. This returns the
    /// count of those numbers, some of which stand for the empty set again.
    QEC_HOST_DEVICE uint32_t num_sets() const {
        if (d_search.tries == search::combinations)
            return 1 + d_graph.num_columns + d_num_first_free * d_num_first_free;
        return d_search.tries == search::exhaustive ? 1U << d_num_first_free : 1;
    }

    /// Calls `visit` with each column of the set that has that number.
    template <class Visit>
    QEC_HOST_DEVICE void for_columns_in(uint32_t set, Visit visit) const {
        if (d_search.tries == search::exhaustive || set == 0) {
            for (; set != 0; set &= set - 1)
                visit(first_free()[gpu::lowest_set_bit(set)]);
        } else if (set <= d_graph.num_columns) {
            if (order()[set - 1] < in_basis)
                visit(order()[set - 1]);
        } else if (const uint32_t pair = set - 1 - d_graph.num_columns;
                   pair / d_num_first_free < pair % d_num_first_free) {
            visit(first_free()[pair / d_num_first_free]);
            visit(first_free()[pair % d_num_first_free]);
        }
    }

    /// Adds one word of the set's reduced columns to `rows`, and calls `visit` with each row that
    /// is set in the sum.
    template <class Visit>
    QEC_HOST_DEVICE void for_rows_in(uint32_t set, uint32_t word, uint32_t rows,
                                     Visit visit) const {
        for_columns_in(set, [&](uint32_t column) { rows ^= reduced(column, word); });
        for (; rows != 0; rows &= rows - 1)
            visit(32 * word + gpu::lowest_set_bit(rows));
    }

    /// Returns the number of the first set that gives a solution of the least weight.
    QEC_HOST_DEVICE uint32_t lightest_set() {
        for_each_index(d_team, d_num_checks, [&](uint32_t row) {
            if ((has_pivot()[row / 32] >> row % 32 & 1) != 0)
                costs()[row] = (syndrome()[row / 32] >> row % 32 & 1) != 0
                                   ? -weight_of(pivots()[row])
                                   : weight_of(pivots()[row]);
        });
        uint32_t count = 0;
        if (d_team.rank() == 0)
            for (uint32_t position = 0; position < d_graph.num_columns && count < d_search.order;
                 ++position)
                if (order()[position] < in_basis)
                    first_free()[count++] = order()[position];
        d_num_first_free = d_team.reduce_min(d_team.rank() == 0 ? count : none_found);

        int64_t min_change = 0;
        uint32_t best = 0;
        for_each_index(d_team, num_sets(), [&](uint32_t set) {
            int64_t change = 0;
            for_columns_in(set, [&](uint32_t column) { change += weight_of(column); });
            for (uint32_t word = 0; word < d_stride; ++word)
                for_rows_in(set, word, 0, [&](uint32_t row) { change += costs()[row]; });
            best = change < min_change ? set : best;
            min_change = change < min_change ? change : min_change;
        });
        const uint64_t key = INT64_MAX + min_change;
        return d_team.reduce_min(d_team.reduce_min(key) == key ? best : none_found);
    }

    /// Writes the shot's outputs for the solution that includes that set.
    QEC_HOST_DEVICE void write_solution(uint32_t set, const batch& shots, size_t shot) const {
        const tanner_view& problem = d_graph;
        const uint32_t num_bytes =
            shots.observables != nullptr ? problem.syndrome_map.observable_bytes : 0;
        uint8_t* prediction = shots.observables + shot * num_bytes;
        for_each_index(d_team, num_bytes, [&](uint32_t byte) {
            prediction[byte] = problem.syndrome_map.deterministic_observables[byte];
        });
        d_team.sync();
        int64_t weight = 0;
        const auto choose = [&](uint32_t column) {
            weight += weight_of(column);
            for (uint32_t at = problem.observables.begin(column);
                 num_bytes > 0 && at < problem.observables.end(column); ++at)
                util::atomic_flip_bit(prediction, problem.observables.entries[at]);
        };
        if (d_team.rank() == 0)
            for_columns_in(set, choose);
        for_each_index(d_team, d_stride, [&](uint32_t word) {
            for_rows_in(set, word, syndrome()[word], [&](uint32_t row) { choose(pivots()[row]); });
        });
        weight = d_team.sum(weight);
        const double total = static_cast<double>(weight) * weight_unit;
        const bool is_impossible = d_shot_llrs != nullptr && total >= impossible_weight;
        if (d_team.rank() == 0)
            write_result(shots, shot,
                         is_impossible ? shot_status::unexplained : shot_status::solved, total);
    }

    Team d_team;
    const problem_view& d_graph;
    const search d_search;
    const uint32_t d_num_checks;
    const uint32_t d_stride;
    uint32_t* const d_scratch;
    const scratch_layout d_layout;
    const double* d_shot_llrs = nullptr;
    /// The length of first_free(), which is less than the order if few columns are left.
    uint32_t d_num_first_free = 0;
};

} // namespace gr::qec::decode::osd
