#pragma once

// Synthesis (Jones, "Improved accuracy for decoding surface codes with matching synthesis",
// arXiv:2408.12135), which makes better solutions out of the parts of those that members found.
//
// A shot keeps the lightest solution of each of its lightest logical classes. Two solutions differ
// by a set of errors that flips no detector. That set falls into pieces that share no detector, and
// each piece can be flipped alone. A piece that lowers the weight and flips no observable improves
// a kept solution, and one that flips an observable gives a candidate for another class.
//
// The sums of a set of errors are its total weight, a hash of the observables that it flips, which
// names its logical class, and a hash of the errors themselves, which is its fingerprint.
//
// Invariants:
// - The kept classes are distinct, and are in order of weight.
// - No result depends on the order of the errors in a list, so both back ends give the same bits.

#include "decode/common/scratch_carver.h"
#include "decode/common/team_atomics.h"
#include "decode/compose/synthesis_tables.h"

#include <gnuradio/qec/gpu/detail/atomics.h>

namespace gr::qec::decode::ensemble {

/// The lightest solution so far of one logical class.
struct class_best {
    error_sums sums;
    /// Which of the shot's rows holds its errors, and how many they are.
    uint32_t row;
    uint32_t length;
    /// The number of members whose own solution was in this class while it was kept.
    uint32_t votes;
};

/// What is known of one shot.
struct shot_state {
    static constexpr uint32_t max_classes = 4;

    /// No solution is lighter than this, in units of `weight_unit`.
    int64_t lower_bound;
    /// The total weight of the solutions that members have found, and their number.
    int64_t total_weight;
    uint32_t num_votes;
    uint32_t num_classes;
    class_best classes[max_classes];
};

/// One warp's scratch memory. `marks` and `owners` start as zeros, and are left so.
struct synthesis_arrays {
    QEC_HOST_DEVICE synthesis_arrays(const model_view& model, scratch_carver& memory)
        : marks(memory.take<uint32_t>(util::ceil_div(model.num_errors, 32U))),
          owners(memory.take<uint32_t>(model.syndrome_map.num_checks)),
          common(memory.take<uint32_t>(model.max_length())),
          difference(memory.take<uint32_t>(size_t{2} * model.max_length())),
          parents(memory.take<uint32_t>(size_t{2} * model.max_length())),
          changes(memory.take<error_sums>(size_t{2} * model.max_length())) {}

    /// A bit for each error.
    uint32_t* marks;
    /// For each detector, 1 plus the position in `difference` of an error that flips it, or 0.
    uint32_t* owners;
    /// The errors that are in both of two solutions.
    uint32_t* common;
    /// The errors that are only in the kept solution, followed by those only in the new one.
    uint32_t* difference;
    /// A union-find forest over the positions in `difference`. Each tree is a piece.
    uint32_t* parents;
    /// At the root of each piece, what flipping it does to the kept solution. Elsewhere it is 0.
    error_sums* changes;
};

/// Adds solutions to one shot's state. The lanes of a warp make each call together, and each has
/// its own copy of the state.
template <class Lanes>
class synthesis {
public:
    /// `rows` has room for shot_state::max_classes solutions of the model's max_length().
    QEC_HOST_DEVICE synthesis(const model_view& model, synthesis_arrays arrays, shot_state& state,
                              uint32_t* rows)
        : d_model(model), d_arrays(arrays), d_state(state), d_rows(rows) {}

    QEC_HOST_DEVICE uint32_t* errors_of(const class_best& kept) const {
        return d_rows + size_t{kept.row} * d_model.max_length();
    }

    /// Combines a member's solution with the kept ones, and counts its vote.
    QEC_HOST_DEVICE void add(const uint32_t* solution, uint32_t length) {
        error_sums sums{};
        for_lane_share<Lanes>(length,
                              [&](uint32_t at) { sums = sums + d_model.sums_of(solution[at]); });
        sums = total_of_lanes<Lanes>(sums);

        const uint32_t known = index_of(sums.logical_class);
        if (known == d_state.num_classes ||
            d_state.classes[known].sums.fingerprint != sums.fingerprint) {
            // Combining changes the kept classes, so those to combine with are noted first.
            const uint32_t num_bases = gpu::smaller(d_state.num_classes, max_bases);
            uint64_t bases[max_bases] = {};
            for (uint32_t base = 0; base < num_bases; ++base)
                bases[base] = d_state.classes[base].sums.logical_class;
            for (uint32_t base = 0; base < num_bases; ++base)
                if (const uint32_t index = index_of(bases[base]); index < d_state.num_classes)
                    combine(d_state.classes[index], solution, length);
            offer(sums, length, [&](uint32_t* row) {
                for_lane_share<Lanes>(length, [&](uint32_t at) { row[at] = solution[at]; });
            });
        }
        d_state.total_weight += sums.weight;
        ++d_state.num_votes;
        if (const uint32_t index = index_of(sums.logical_class); index < d_state.num_classes)
            ++d_state.classes[index].votes;
    }

private:
    /// A new solution is combined with this many of the lightest classes.
    static constexpr uint32_t max_bases = 3;
    static constexpr uint32_t no_piece = UINT32_MAX;

    /// Returns the position of a kept class, or their number if it is not kept.
    QEC_HOST_DEVICE uint32_t index_of(uint64_t logical_class) const {
        uint32_t index = 0;
        while (index < d_state.num_classes &&
               d_state.classes[index].sums.logical_class != logical_class)
            ++index;
        return index;
    }

    /// Returns the position of the kept class that a solution with these sums would replace, or
    /// shot_state::max_classes if it is too heavy to keep.
    QEC_HOST_DEVICE uint32_t position_for(const error_sums& sums) const {
        const uint32_t index =
            gpu::smaller(index_of(sums.logical_class), shot_state::max_classes - 1);
        return index == d_state.num_classes || sums < d_state.classes[index].sums
                   ? index
                   : shot_state::max_classes;
    }

    /// Keeps a solution if it is light enough, in which case `write(row)` stores its errors.
    template <class Write>
    QEC_HOST_DEVICE void offer(const error_sums& sums, uint32_t length, Write write) {
        uint32_t index = position_for(sums);
        if (index == shot_state::max_classes || length > d_model.max_length())
            return;
        class_best kept{sums, index, length, 0};
        if (index == d_state.num_classes) {
            ++d_state.num_classes;
        } else {
            const class_best& replaced = d_state.classes[index];
            kept.row = replaced.row;
            kept.votes = replaced.sums.logical_class == sums.logical_class ? replaced.votes : 0;
        }
        for (; index > 0 && sums < d_state.classes[index - 1].sums; --index)
            d_state.classes[index] = d_state.classes[index - 1];
        d_state.classes[index] = kept;
        write(errors_of(kept));
        Lanes::sync();
    }

    /// Offers what the pieces of the difference between the two solutions make of the kept one.
    QEC_HOST_DEVICE void combine(class_best base, const uint32_t* solution, uint32_t length) {
        list_difference(errors_of(base), base.length, solution, length);
        find_pieces();
        const auto is_gain = [&](uint32_t root) { return d_arrays.changes[root].weight < 0; };
        const auto is_neutral_gain = [&](uint32_t root) {
            return is_gain(root) && d_arrays.changes[root].logical_class == 0;
        };
        const error_sums improved = base.sums + change_of(is_neutral_gain);
        offer_pieces(improved, is_neutral_gain);
        offer_pieces(base.sums + change_of(is_gain), is_gain);

        // Only the lightest few of the pieces that change the class can give a class that is kept.
        uint32_t piece = no_piece;
        for (uint32_t count = 1; count < shot_state::max_classes; ++count) {
            piece = next_logical_piece(piece);
            if (piece == no_piece)
                break;
            offer_pieces(improved + d_arrays.changes[piece],
                         [&](uint32_t root) { return root == piece || is_neutral_gain(root); });
        }
        Lanes::sync();
    }

    /// Lists the errors that two solutions share in `common`, and the others in `difference`.
    QEC_HOST_DEVICE void list_difference(const uint32_t* base, uint32_t base_length,
                                         const uint32_t* solution, uint32_t length) {
        const auto toggle_marks = [&] {
            const auto toggle = [&](uint32_t error) {
                team_xor(d_arrays.marks[error / 32], 1U << error % 32);
            };
            for_lane_share<Lanes>(base_length, [&](uint32_t at) { toggle(base[at]); });
            for_lane_share<Lanes>(length, [&](uint32_t at) { toggle(solution[at]); });
            Lanes::sync();
        };
        // It appends those of the errors that are in both solutions, or else those that are not.
        const auto append = [&](uint32_t* list, uint32_t list_length, const uint32_t* errors,
                                uint32_t count, bool wants_common) {
            for (uint32_t first = 0; first < count; first += Lanes::size) {
                const uint32_t at = first + Lanes::rank();
                const uint32_t error = errors[at < count ? at : 0];
                const bool is_common = (d_arrays.marks[error / 32] >> error % 32 & 1) == 0;
                list_length = append_from_lanes<Lanes>(
                    list, list_length, UINT32_MAX, at < count && is_common == wants_common, error);
            }
            return list_length;
        };
        toggle_marks();
        d_num_common = append(d_arrays.common, 0, base, base_length, true);
        d_num_leaving = append(d_arrays.difference, 0, base, base_length, false);
        d_num_different = append(d_arrays.difference, d_num_leaving, solution, length, false);
        Lanes::sync();
        toggle_marks();
    }

    /// Returns the root of the piece that holds that position of `difference`. Other lanes may be
    /// joining trees meanwhile.
    QEC_HOST_DEVICE uint32_t root_of(uint32_t position) const {
        using namespace gpu::detail;
        for (;;) {
            const uint32_t parent = load_relaxed<scope::device>(d_arrays.parents[position]);
            if (parent == position)
                return position;
            position = parent;
        }
    }

    /// Joins the pieces of two positions. The larger root is put under the smaller, so lanes that
    /// join at once never make a loop.
    QEC_HOST_DEVICE void join(uint32_t first, uint32_t second) const {
        for (;;) {
            first = root_of(first);
            second = root_of(second);
            const uint32_t smaller = gpu::smaller(first, second);
            uint32_t larger = first + second - smaller;
            if (first == second ||
                gpu::detail::compare_exchange(d_arrays.parents[larger], larger, smaller))
                return;
        }
    }

    /// Splits the difference into pieces in `parents`, and writes what flipping each does to
    /// `changes`.
    QEC_HOST_DEVICE void find_pieces() const {
        const auto for_each_detector = [&](auto visit) {
            for_lane_share<Lanes>(d_num_different, [&](uint32_t position) {
                const uint32_t error = d_arrays.difference[position];
                const util::csr_view detectors = d_model.detectors;
                for (uint32_t at = detectors.begin(error); at < detectors.end(error); ++at)
                    visit(position, d_arrays.owners[detectors.entries[at]]);
            });
            Lanes::sync();
        };
        for_lane_share<Lanes>(d_num_different, [&](uint32_t position) {
            d_arrays.parents[position] = position;
            d_arrays.changes[position] = {};
        });
        Lanes::sync();
        for_each_detector([&](uint32_t position, uint32_t& owner) {
            if (const uint32_t earlier = team_exchange(owner, position + 1); earlier != 0)
                join(position, earlier - 1);
        });
        for_each_detector([](uint32_t, uint32_t& owner) { team_exchange(owner, 0); });
        for_lane_share<Lanes>(d_num_different, [&](uint32_t position) {
            const error_sums own = d_model.sums_of(d_arrays.difference[position]);
            error_sums& change = d_arrays.changes[root_of(position)];
            team_add(change.weight, position < d_num_leaving ? -own.weight : own.weight);
            team_xor(change.logical_class, own.logical_class);
            team_xor(change.fingerprint, own.fingerprint);
        });
        Lanes::sync();
    }

    /// Returns the total change of the pieces whose roots `is_flipped` selects.
    template <class Select>
    QEC_HOST_DEVICE error_sums change_of(Select is_flipped) const {
        error_sums total{};
        for_lane_share<Lanes>(d_num_different, [&](uint32_t position) {
            if (is_flipped(position))
                total = total + d_arrays.changes[position];
        });
        return total_of_lanes<Lanes>(total);
    }

    /// Returns the root of the lightest piece that changes the class and comes after `previous`.
    QEC_HOST_DEVICE uint32_t next_logical_piece(uint32_t previous) const {
        const error_sums* const changes = d_arrays.changes;
        const auto lighter = [&](uint32_t first, uint32_t second) {
            return first == no_piece || (second != no_piece && changes[second] < changes[first])
                       ? second
                       : first;
        };
        uint32_t best = no_piece;
        for_lane_share<Lanes>(d_num_different, [&](uint32_t position) {
            if (changes[position].logical_class != 0 &&
                (previous == no_piece || changes[previous] < changes[position]))
                best = lighter(best, position);
        });
        return gpu::reduce<Lanes>(best, lighter);
    }

    /// Offers the kept solution with the selected pieces flipped, which then has those sums.
    template <class Select>
    QEC_HOST_DEVICE void offer_pieces(const error_sums& sums, Select is_flipped) {
        if (position_for(sums) == shot_state::max_classes)
            return;
        // The errors beyond the common ones are counted first, and are stored if they fit.
        const auto append_chosen = [&](uint32_t* row, uint32_t capacity) {
            uint32_t length = d_num_common;
            for (uint32_t first = 0; first < d_num_different; first += Lanes::size) {
                const uint32_t at = first + Lanes::rank();
                const bool is_chosen =
                    at < d_num_different && (at < d_num_leaving) != is_flipped(root_of(at));
                length = append_from_lanes<Lanes>(row, length, capacity, is_chosen,
                                                  is_chosen ? d_arrays.difference[at] : 0);
            }
            return length;
        };
        offer(sums, append_chosen(nullptr, 0), [&](uint32_t* row) {
            for_lane_share<Lanes>(d_num_common,
                                  [&](uint32_t at) { row[at] = d_arrays.common[at]; });
            append_chosen(row, d_model.max_length());
        });
    }

    const model_view& d_model;
    const synthesis_arrays d_arrays;
    shot_state& d_state;
    uint32_t* const d_rows;
    /// The lengths of `common`, of the first part of `difference`, and of all of it.
    uint32_t d_num_common = 0;
    uint32_t d_num_leaving = 0;
    uint32_t d_num_different = 0;
};

} // namespace gr::qec::decode::ensemble
