#pragma once

// A basis of columns of the check matrix, which grows by Gauss-Jordan elimination over GF(2), and
// in which one column can be exchanged for another, as in the simplex method.
//
// Row operations are applied to the syndrome and to the unit vector of each check. A column's
// reduced form is then the sum of the vectors of its checks. Invariants:
// - Each column of the basis has a pivot row, and its reduced form is the unit vector of that row.
// - Only the vector of a pivot row's check differs from a unit vector, so only those are stored.
// - A vector is in the basis's span if it has ones in pivot rows alone. Those name the columns of
//   the basis that add up to it. So once the syndrome is in the span, its ones are a solution.
// - A vector is cut into segments. Its mask has bit s % 32 set for each segment s that may have
//   ones. Errors are local, so most segments are skipped.

#include "decode/common/scratch_carver.h"
#include "decode/common/shot_priors.h"
#include "decode/common/syndrome_map.h"
#include "decode/common/team_atomics.h"
#include "decode/common/teams.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::members {

/// 128 neighbouring rows of a vector, which a GPU thread moves in one access.
struct alignas(16) segment {
    static constexpr uint32_t num_rows = 128;

    uint64_t low;
    uint64_t high;

    /// Returns the segment with that index of the unit vector of that row.
    QEC_HOST_DEVICE static segment of_unit_vector(uint32_t row, uint32_t index) {
        const uint64_t bit = uint64_t{1} << row % 64;
        return {row / 64 == 2 * index ? bit : 0, row / 64 == 2 * index + 1 ? bit : 0};
    }

    QEC_HOST_DEVICE segment operator^(segment other) const {
        return {low ^ other.low, high ^ other.high};
    }
    QEC_HOST_DEVICE segment operator&(segment other) const {
        return {low & other.low, high & other.high};
    }
    QEC_HOST_DEVICE segment operator~() const { return {~low, ~high}; }
    QEC_HOST_DEVICE bool any() const { return (low | high) != 0; }

    /// Returns the first row that has a one, given the segment's index. There must be such a row.
    QEC_HOST_DEVICE uint32_t first_row(uint32_t index) const {
        return index * num_rows +
               (low != 0 ? gpu::lowest_set_bit(low) : 64 + gpu::lowest_set_bit(high));
    }

    /// Calls `visit` with each row that has a one, given the segment's index.
    template <class Visit>
    QEC_HOST_DEVICE void for_each_row(uint32_t index, Visit visit) const {
        for (uint64_t bits = low; bits != 0; bits &= bits - 1)
            visit(index * num_rows + gpu::lowest_set_bit(bits));
        for (uint64_t bits = high; bits != 0; bits &= bits - 1)
            visit(index * num_rows + 64 + gpu::lowest_set_bit(bits));
    }
};

/// Returns the weight of a column with that prior LLR. It fits 32 bits.
QEC_HOST_DEVICE inline int32_t integer_weight(double llr) {
    return static_cast<int32_t>(llr_in_units(llr, impossible_llr, 0x1p-20));
}

/// What a basis needs to know of the model.
struct basis_view {
    uint32_t num_checks;
    /// The segments in a vector, and those from one vector to the next. The latter number is odd,
    /// to spread vectors over the banks of shared memory.
    uint32_t num_segments;
    uint32_t stride;
    /// The checks of each column.
    util::csr_view checks;
    /// Each column's weight, which is not negative.
    const int32_t* weights;
    /// The number of vectors that are kept in fast memory. Later ones go to slow memory.
    uint32_t num_fast_slots;
};

/// The arrays of a basis. Each vector has a slot. The first is the syndrome's, the next few are the
/// window, which holds columns on their way into the basis, and the rest are the pivot rows'.
struct basis_arrays {
    static constexpr uint32_t window_size = 32;
    static constexpr uint32_t first_pivot_slot = 1 + window_size;

    QEC_HOST_DEVICE basis_arrays(const basis_view& model, scratch_carver& fast,
                                 scratch_carver& slow)
        : pivot_rows(fast.take<segment>(model.num_segments)),
          slots(fast.take<uint32_t>(model.num_checks)),
          row_weights(fast.take<int32_t>(model.num_checks)),
          masks(fast.take<uint32_t>(first_pivot_slot + model.num_checks)),
          free_rows(fast.take<uint32_t>(first_pivot_slot)),
          fast_vectors(fast.take<segment>(size_t{model.num_fast_slots} * model.stride)),
          row_columns(slow.take<uint32_t>(model.num_checks)),
          slow_vectors(slow.take<segment>(
              size_t{first_pivot_slot + model.num_checks - model.num_fast_slots} * model.stride)) {}

    /// A vector with a one in each pivot row.
    segment* pivot_rows;
    /// The slot of each check's vector, or 0 if that is still a unit vector.
    uint32_t* slots;
    /// The weight of each pivot row's column.
    int32_t* row_weights;
    /// Each slot's mask.
    uint32_t* masks;
    /// For the syndrome and each column of the window, its first one that is not in a pivot row.
    uint32_t* free_rows;
    segment* fast_vectors;
    /// Each pivot row's column. Until the basis is complete, it is that column's position in the
    /// list that it came from.
    uint32_t* row_columns;
    segment* slow_vectors;
};

/// The threads of a team make each call together, unless its comment says otherwise. A list of
/// columns has each in the lower half of an entry.
template <class Team>
class basis {
public:
    /// What weight_change() returns for a column that is not in the span.
    static constexpr int64_t not_in_span = INT64_MAX;

    /// Starts with no columns.
    QEC_HOST_DEVICE basis(Team team, const basis_view& model, basis_arrays arrays,
                          const syndrome_map& map, const uint8_t* detectors,
                          column_llrs shot_llrs = {})
        : d_team(team), d_model(model), d_arrays(arrays), d_shot_llrs(shot_llrs) {
        for_each_index(d_team, d_model.num_segments, [&](uint32_t index) {
            arrays.pivot_rows[index] = {};
            syndrome()[index] = {};
        });
        d_team.sync();
        for_each_index(d_team, model.num_checks, [&](uint32_t check) {
            arrays.slots[check] = 0;
            if (map.syndrome(detectors, check)) {
                segment& rows = syndrome()[check / segment::num_rows];
                team_xor(check / 64 % 2 == 0 ? rows.low : rows.high, uint64_t{1} << check % 64);
            }
        });
        d_team.sync();
        if (d_team.rank() == 0) {
            arrays.masks[0] = UINT32_MAX;
            arrays.free_rows[0] = first_free_row(0);
        }
        d_team.sync();
    }

    /// Any thread may call it.
    QEC_HOST_DEVICE bool spans_syndrome() const { return d_arrays.free_rows[0] == no_row; }

    /// Takes `count` columns of the list from position `first` on, at most a window of them, and
    /// adds each that is independent of those before it.
    QEC_HOST_DEVICE void add_columns(const uint64_t* list, uint32_t first, uint32_t count) {
        fill_window(count, [&](uint32_t at) { return static_cast<uint32_t>(list[first + at]); });
        for_each_index(d_team, count, [&](uint32_t at) {
            d_arrays.masks[1 + at] = exact_mask(
                d_arrays.masks[1 + at], [&](uint32_t index) { return window(1 + at)[index]; });
            d_arrays.free_rows[1 + at] = first_free_row(1 + at);
        });
        d_team.sync();
        for (uint32_t source = 1; source <= count; ++source) {
            const uint32_t row = d_arrays.free_rows[source];
            if (row == no_row)
                continue;
            clear_row(source, row);
            // The row operations turn the unit vector of that row into the column itself.
            const uint32_t slot = d_num_slots++;
            for_each_index(d_team, d_model.num_segments,
                           [&](uint32_t index) { vector(slot)[index] = window(source)[index]; });
            if (d_team.rank() == d_team.size() - 1) {
                const uint32_t index = row / segment::num_rows;
                d_arrays.pivot_rows[index] =
                    d_arrays.pivot_rows[index] ^ segment::of_unit_vector(row, index);
                d_arrays.masks[slot] = d_arrays.masks[source];
                d_arrays.slots[row] = slot;
                d_arrays.row_columns[row] = first + source - 1;
            }
            // Only free rows from `row` on have changed, so most vectors keep their first one.
            const auto for_each_stale = [&](auto visit) {
                for_each_index(d_team, 1 + count - source, [&](uint32_t at) {
                    if (const uint32_t live = live_slot(source, at);
                        d_arrays.free_rows[live] == row)
                        visit(live);
                });
            };
            bool has_stale = false;
            for_each_stale([&](uint32_t) { has_stale = true; });
            if (d_team.any(has_stale)) {
                for_each_stale(
                    [&](uint32_t live) { d_arrays.free_rows[live] = first_free_row(live); });
                d_team.sync();
            }
        }
        d_team.sync();
    }

    /// Ends the adding of columns from that list. The calls below need this one first, and need the
    /// syndrome to be in the span.
    QEC_HOST_DEVICE void complete(const uint64_t* list) const {
        for_each_index(d_team, d_model.num_checks, [&](uint32_t row) {
            if (d_arrays.slots[row] != 0)
                assign(row, static_cast<uint32_t>(list[d_arrays.row_columns[row]]));
        });
        d_team.sync();
    }

    /// A column in the span forms a cycle with some columns of the basis. This returns what
    /// flipping that cycle would add to the solution's weight. Any thread may call it.
    QEC_HOST_DEVICE int64_t weight_change(uint32_t column) const {
        // A GPU keeps the first checks in registers, since each segment needs them again.
        constexpr uint32_t max_held = Team::lanes::size > 1 ? 8 : 0;
        const uint32_t* const checks = d_model.checks.entries + d_model.checks.begin(column);
        const uint32_t degree = d_model.checks.end(column) - d_model.checks.begin(column);
        uint32_t held[max_held + 1] = {};
        const auto for_each_held = [&]([[maybe_unused]] auto visit) {
            if constexpr (max_held > 0) {
                QEC_UNROLL
                for (uint32_t at = 0; at < max_held; ++at)
                    if (at < degree)
                        visit(at);
            }
        };
        const auto for_each_check = [&](auto visit) {
            for_each_held([&](uint32_t at) { visit(held[at]); });
            for (uint32_t at = max_held; at < degree; ++at)
                visit(checks[at]);
        };
        for_each_held([&](uint32_t at) { held[at] = checks[at]; });

        uint32_t mask = 0;
        for_each_check([&](uint32_t check) { mask |= mask_of(check); });
        int64_t change = weight_of(column);
        const bool is_outside = any_segment(mask, [&](uint32_t index) {
            segment cycle{};
            for_each_check([&](uint32_t check) { cycle = cycle ^ segment_of(check, index); });
            if ((cycle & ~d_arrays.pivot_rows[index]).any())
                return true;
            const segment chosen = syndrome()[index];
            (cycle & chosen).for_each_row(index, [&](uint32_t row) {
                change -= d_arrays.row_weights[row];
            });
            (cycle & ~chosen).for_each_row(index, [&](uint32_t row) {
                change += d_arrays.row_weights[row];
            });
            return false;
        });
        return is_outside ? not_in_span : change;
    }

    /// Flips the cycle of a column whose weight_change() is negative. The column enters the basis,
    /// in place of the heaviest one that leaves the solution.
    QEC_HOST_DEVICE void exchange(uint32_t column) const {
        fill_window(1, [&](uint32_t) { return column; });
        if (d_team.rank() == 0) {
            uint32_t heaviest = no_row;
            for (uint32_t index = 0; index < d_model.num_segments; ++index)
                (window(1)[index] & syndrome()[index]).for_each_row(index, [&](uint32_t row) {
                    if (heaviest == no_row ||
                        d_arrays.row_weights[row] > d_arrays.row_weights[heaviest])
                        heaviest = row;
                });
            d_arrays.free_rows[1] = heaviest;
            assign(heaviest, column);
        }
        d_team.sync();
        clear_row(1, d_arrays.free_rows[1]);
        d_team.sync();
    }

    /// Calls `visit` with this thread's share of the solution's columns.
    template <class Visit>
    QEC_HOST_DEVICE void for_each_chosen(Visit visit) const {
        for_each_index(d_team, d_model.num_checks, [&](uint32_t row) {
            if (has_one(syndrome(), row))
                visit(d_arrays.row_columns[row]);
        });
    }

private:
    /// In `free_rows`, this stands for no such row.
    static constexpr uint32_t no_row = UINT32_MAX;

    /// Numbers the slots that are still in use while the window's slot `source` enters the basis.
    /// They are the syndrome's, and those after `source`.
    QEC_HOST_DEVICE static uint32_t live_slot(uint32_t source, uint32_t at) {
        return at == 0 ? 0 : source + at;
    }

    /// The vector of a slot before the first pivot's. Those are always in fast memory.
    QEC_HOST_DEVICE segment* window(uint32_t slot) const {
        return d_arrays.fast_vectors + size_t{slot} * d_model.stride;
    }
    QEC_HOST_DEVICE segment* syndrome() const { return window(0); }
    QEC_HOST_DEVICE segment* vector(uint32_t slot) const {
        return slot < d_model.num_fast_slots
                   ? window(slot)
                   : d_arrays.slow_vectors + size_t{slot - d_model.num_fast_slots} * d_model.stride;
    }

    QEC_HOST_DEVICE static bool has_one(const segment* rows, uint32_t row) {
        const segment& part = rows[row / segment::num_rows];
        return ((row / 64 % 2 == 0 ? part.low : part.high) >> row % 64 & 1) != 0;
    }
    QEC_HOST_DEVICE static uint32_t mask_of_row(uint32_t row) {
        return 1U << row / segment::num_rows % 32;
    }
    /// These two return the mask of a check's vector, and its segment `index`. A check without a
    /// slot has its own unit vector.
    QEC_HOST_DEVICE uint32_t mask_of(uint32_t check) const {
        const uint32_t slot = d_arrays.slots[check];
        return slot != 0 ? d_arrays.masks[slot] : mask_of_row(check);
    }
    QEC_HOST_DEVICE segment segment_of(uint32_t check, uint32_t index) const {
        const uint32_t slot = d_arrays.slots[check];
        return slot != 0 ? vector(slot)[index] : segment::of_unit_vector(check, index);
    }

    /// Calls `test` with the index of each segment in the mask, until it returns true. Returns
    /// whether it did.
    template <class Test>
    QEC_HOST_DEVICE bool any_segment(uint32_t mask, Test test) const {
        for (uint32_t first = 0; first < d_model.num_segments; first += 32)
            for (uint32_t bits = mask; bits != 0; bits &= bits - 1) {
                const uint32_t index = first + gpu::lowest_set_bit(bits);
                if (index >= d_model.num_segments)
                    return false;
                if (test(index))
                    return true;
            }
        return false;
    }

    /// Calls `segment_at` with the index of each segment in the mask, and returns the mask of those
    /// results that have ones.
    template <class SegmentAt>
    QEC_HOST_DEVICE uint32_t exact_mask(uint32_t mask, SegmentAt segment_at) const {
        uint32_t exact = 0;
        any_segment(mask, [&](uint32_t index) {
            exact |= segment_at(index).any() ? 1U << index % 32 : 0;
            return false;
        });
        return exact;
    }

    /// Returns the first row of the slot's vector that is set and is no pivot, or `no_row`.
    QEC_HOST_DEVICE uint32_t first_free_row(uint32_t slot) const {
        uint32_t row = no_row;
        any_segment(d_arrays.masks[slot], [&](uint32_t index) {
            const segment rows = window(slot)[index] & ~d_arrays.pivot_rows[index];
            if (rows.any())
                row = rows.first_row(index);
            return rows.any();
        });
        return row;
    }

    QEC_HOST_DEVICE int32_t weight_of(uint32_t column) const {
        return d_shot_llrs.are_given() ? integer_weight(d_shot_llrs[column])
                                       : d_model.weights[column];
    }

    /// Records that the column is the basis's column for that row.
    QEC_HOST_DEVICE void assign(uint32_t row, uint32_t column) const {
        d_arrays.row_columns[row] = column;
        d_arrays.row_weights[row] = weight_of(column);
    }

    /// Puts the reduced forms of `count` columns into the window, and empties the rest of it.
    template <class ColumnAt>
    QEC_HOST_DEVICE void fill_window(uint32_t count, ColumnAt column_at) const {
        for_each_index(d_team, count * d_model.num_segments, [&](uint32_t task) {
            const uint32_t at = task / d_model.num_segments;
            const uint32_t index = task % d_model.num_segments;
            const uint32_t column = column_at(at);
            const uint32_t end = d_model.checks.end(column);
            segment sum{};
            uint32_t mask = 0;
            for (uint32_t edge = d_model.checks.begin(column); edge < end; ++edge) {
                const uint32_t check = d_model.checks.entries[edge];
                sum = sum ^ segment_of(check, index);
                mask |= index == 0 ? mask_of(check) : 0;
            }
            window(1 + at)[index] = sum;
            if (index == 0)
                d_arrays.masks[1 + at] = mask;
        });
        for_each_index(d_team, basis_arrays::window_size - count,
                       [&](uint32_t at) { d_arrays.masks[1 + count + at] = 0; });
        d_team.sync();
    }

    /// Applies the row operations that turn the window's column in slot `source` into the unit
    /// vector of `row`, to every vector but that column and those before it. It has no barrier.
    QEC_HOST_DEVICE void clear_row(uint32_t source, uint32_t row) const {
        const uint32_t source_mask = d_arrays.masks[source];
        for_each_index(d_team, d_num_slots - source, [&](uint32_t at) {
            const uint32_t slot = live_slot(source, at);
            const uint32_t mask = d_arrays.masks[slot];
            if ((mask & mask_of_row(row)) == 0 || !has_one(vector(slot), row))
                return;
            segment* const changed = vector(slot);
            const segment* const added = window(source);
            d_arrays.masks[slot] =
                (mask & ~source_mask) | exact_mask(source_mask, [&](uint32_t index) {
                    return changed[index] =
                               changed[index] ^ added[index] ^ segment::of_unit_vector(row, index);
                });
        });
    }

    Team d_team;
    const basis_view& d_model;
    const basis_arrays d_arrays;
    const column_llrs d_shot_llrs;
    /// The number of slots in use.
    uint32_t d_num_slots = basis_arrays::first_pivot_slot;
};

} // namespace gr::qec::decode::members
