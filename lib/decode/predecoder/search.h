#pragma once

// The predecoder's algorithm: weighted bit flipping (Gallager, 1962) with a short tabu, which
// looks only at the columns of violated checks. It accepts only solutions that are plainly local.
//
// A move adds a column to the solution or removes it. Its score is the mean cost of an error for
// each check that it satisfies, less that for each one that it violates, less the cost that it
// adds. In an iteration, each violated check names its best move, and the moves that all their
// violated checks agree on are made together. Poor moves wait until there is no other.
//
// An error cluster, or here just a cluster, is a set of chosen columns that shared checks connect.
// Where two errors of a cluster cancel on a check, the shot has no evidence for them, and a wrong
// logical class needs many such checks. So a cluster is accepted only if it has few, and leaves
// no check violated. Other clusters are removed, and a new attempt solves their checks with
// perturbed costs.
//
// Invariant: `residual` is the syndrome XOR the checks of the chosen columns. All arithmetic is in
// integers and no step depends on an order, so any number of threads gives the same answer.

#include "decode/api/results.h"
#include "decode/common/team_atomics.h"
#include "decode/predecoder/tables.h"
#include "gpu/warp_lanes.h"

#include <gnuradio/qec/gpu/team.h>

namespace gr::qec::decode::predecoder {

// These were chosen on bicycle codes under circuit noise. More attempts solve few more shots.
inline constexpr uint32_t max_attempts = 6;
inline constexpr uint32_t max_iterations = 8;
/// The most checks on which the errors of an accepted cluster cancel. With two, a fifth more
/// of the gross code's shots fail, and half as many again of a code of distance 6.
inline constexpr uint32_t max_cancellations = 1;

/// The search for one shot. Every thread of the team has one, and all make each call together.
class search {
public:
    QEC_HOST_DEVICE search(const view& model, scratch_carver memory, gpu::team team)
        : d_model(model), d_state(model, memory), d_team(team) {}

    /// Tries to solve that shot of the batch, and returns whether it did. Only then does it write
    /// the shot's outputs.
    QEC_HOST_DEVICE bool solve(const batch& shots, size_t shot) const {
        load(shots.detectors + shot * d_model.graph.syndrome_map.detector_bytes);
        for (uint32_t attempt = 0; attempt < max_attempts; ++attempt) {
            uint32_t num_violated = list_ones(d_state.residual, d_state.check_words);
            for (uint32_t iteration = 0; iteration < max_iterations && num_violated > 0;
                 ++iteration) {
                attempt + iteration == 0 ? name_moves<true>(num_violated, attempt)
                                         : name_moves<false>(num_violated, attempt);
                make_moves(num_violated);
                num_violated = list_ones(d_state.residual, d_state.check_words);
            }
            const uint32_t num_chosen = list_ones(d_state.chosen, d_state.column_words);
            if (num_chosen > d_state.num_checks)
                return false;
            // If the whole shot has few cancellations, so has each cluster.
            const bool is_plain = add_up(num_chosen) <= max_quiet_touches && num_violated == 0;
            if (is_plain || (!remove_doubtful_clusters(num_chosen) && num_violated == 0)) {
                write(shots, shot);
                return true;
            }
        }
        return false;
    }

private:
    /// Two columns touch a quiet check for each cancellation.
    static constexpr uint32_t max_quiet_touches = 2 * max_cancellations;
    /// A move is a word with its score plus this offset above its column, so the best is the
    /// largest, and 0 is none.
    static constexpr int32_t score_offset = 1 << 15;
    /// The moves below this one are poor.
    static constexpr uint32_t min_good_move = uint32_t{score_offset - mean_cost / 2} << 16;

    QEC_HOST_DEVICE static uint32_t bit_of(const uint32_t* words, uint32_t bit) {
        return words[bit / 32] >> bit % 32 & 1;
    }
    QEC_HOST_DEVICE static void flip(uint32_t* words, uint32_t bit) {
        team_xor(words[bit / 32], 1U << bit % 32);
    }

    /// Calls `body` with this thread's share of the indices below `count`. Unlike
    /// for_each_index(), it is never unrolled, since the kernel has no registers to spare.
    template <class Body>
    QEC_HOST_DEVICE void for_own_indices(uint32_t count, Body body) const {
        QEC_KEEP_LOOP
        for (uint32_t index = d_team.rank; index < count; index += d_team.size)
            body(index);
    }

    /// Sets that many words to 0, and any others in their last scratch unit.
    QEC_HOST_DEVICE void clear(uint32_t* words, uint32_t count) const {
#ifdef __CUDA_ARCH__
        for_own_indices(util::ceil_div(count, 4U),
                        [&](uint32_t unit) { reinterpret_cast<uint4*>(words)[unit] = {}; });
#else
        std::memset(words, 0, count * sizeof(uint32_t));
#endif
    }

    /// Calls `visit` with each check of a column. With `VisitsSpare`, it may also be called with
    /// the spare check, which saves a branch.
    template <bool VisitsSpare = false, class Visit>
    QEC_HOST_DEVICE void for_each_check(const column_record& record, Visit visit) const {
        QEC_UNROLL
        for (uint32_t at = 0; at < column_record::num_stored_checks; ++at)
            if (VisitsSpare || at < record.degree())
                visit(record.check_pairs[at / 2] >> 16 * (at % 2) & 0xffff);
        QEC_KEEP_LOOP
        for (uint32_t at = column_record::num_stored_checks; at < record.degree(); ++at)
            visit(d_model.checks.entries[d_model.checks.begin(record.column()) + at]);
    }

    /// Reads a shot's syndrome, and empties the solution.
    QEC_HOST_DEVICE void load(const uint8_t* detectors) const {
        auto* const bytes = reinterpret_cast<uint8_t*>(d_state.syndrome);
        for_own_indices(4 * d_state.check_words, [&](uint32_t byte) {
            const uint32_t first = gpu::smaller(8 * byte, d_state.num_checks);
            const uint32_t count = gpu::smaller(8U, d_state.num_checks - first);
            uint32_t bits = 0;
            if (d_model.reads_shots_directly)
                bits = count > 0 ? detectors[byte] & ((1U << count) - 1) : 0;
            else
                for (uint32_t bit = 0; bit < count; ++bit)
                    bits |= d_model.graph.syndrome_map.syndrome(detectors, first + bit) << bit;
            bytes[byte] = reinterpret_cast<uint8_t*>(d_state.residual)[byte] = bits;
        });
        clear(d_state.chosen, d_state.column_words);
    }

    /// Puts the positions of a row's set bits into the list, as far as they fit, and returns their
    /// number. It also clears `by_check` and the totals for the step that follows.
    QEC_HOST_DEVICE uint32_t list_ones(const uint32_t* words, uint32_t num_words) const {
        d_team.sync();
        if (d_team.rank == 0)
            *d_state.totals = {};
        clear(d_state.by_check, d_state.num_checks + 1);
        clear(d_state.prediction, d_state.observable_words);
        d_team.sync();
        for_own_indices(num_words, [&](uint32_t word) {
            uint32_t bits = words[word];
            if (bits == 0)
                return;
            for (uint32_t at = team_add(d_state.totals->num_listed, gpu::count_ones(bits));
                 bits != 0 && at < d_state.num_checks; bits &= bits - 1)
                d_state.list[at++] = 32 * word + gpu::lowest_set_bit(bits);
        });
        d_team.sync();
        return d_state.totals->num_listed;
    }

    /// Returns the move that flips a column, or 0 if the last iteration flipped it.
    template <bool IsFirstIteration>
    QEC_HOST_DEVICE uint32_t move_of(const column_record& record, uint32_t attempt) const {
        uint32_t num_violated = 0;
        for_each_check<true>(
            record, [&](uint32_t check) { num_violated += bit_of(d_state.residual, check); });
        int32_t cost = record.cost();
        if constexpr (!IsFirstIteration) {
            if (bit_of(d_state.just_flipped, record.column()) != 0)
                return 0;
            cost += attempt > 0 ? perturbation(record.column(), attempt) : 0;
            cost = bit_of(d_state.chosen, record.column()) != 0 ? -cost : cost;
        }
        const auto gain = static_cast<int32_t>(2 * num_violated - record.degree());
        return static_cast<uint32_t>(score_offset + mean_cost * gain - cost) << 16 |
               record.column();
    }

    /// Returns a pseudo-random cost below `mean_cost`.
    QEC_HOST_DEVICE static int32_t perturbation(uint32_t column, uint32_t attempt) {
        const uint32_t mixed = column * 0x9E3779B1U + attempt * 0x85EBCA77U;
        return static_cast<int32_t>(((mixed ^ mixed >> 15) * 0x2C1B3C6DU >> 16) % mean_cost);
    }

    /// Has each listed check write its best move to `by_check`.
    template <bool IsFirstIteration>
    QEC_HOST_DEVICE void name_moves(uint32_t num_violated, uint32_t attempt) const {
        // On a GPU, several threads share a check, and each has several loads in flight.
        constexpr uint32_t threads_per_check = gpu::warp_lanes::size > 1 ? 8 : 1;
        constexpr uint32_t loads = gpu::warp_lanes::size > 1 ? 5 : 1;
        uint32_t best_of_all = 0;
        for_own_indices(num_violated * threads_per_check, [&](uint32_t task) {
            const uint32_t check = d_state.list[task / threads_per_check];
            const uint32_t end = d_model.record_starts[check + 1];
            uint32_t best = 0;
            QEC_KEEP_LOOP
            for (uint32_t first = d_model.record_starts[check] + task % threads_per_check;
                 first < end; first += loads * threads_per_check) {
                column_record records[loads];
                QEC_UNROLL
                for (uint32_t load = 0; load < loads; ++load)
                    records[load] =
                        d_model.records[gpu::smaller(first + load * threads_per_check, end - 1)];
                QEC_UNROLL
                for (const column_record& record : records)
                    best = gpu::larger(best, move_of<IsFirstIteration>(record, attempt));
            }
            team_max(d_state.by_check[check], best);
            best_of_all = gpu::larger(best_of_all, best);
        });
        if (d_team.sync(best_of_all >= min_good_move) && d_team.rank == 0)
            d_state.totals->has_good_move = true;
        clear(d_state.just_flipped, d_state.column_words);
        d_team.sync();
    }

    /// Makes each move that is the best of all its violated checks. The lowest of them does it.
    QEC_HOST_DEVICE void make_moves(uint32_t num_violated) const {
        const uint32_t min_move = d_state.totals->has_good_move ? min_good_move : 1;
        for_own_indices(num_violated, [&](uint32_t position) {
            const uint32_t check = d_state.list[position];
            const uint32_t move = d_state.by_check[check];
            if (move < min_move)
                return;
            const column_record record = d_model.records[move & 0xffff];
            bool is_flipped_here = true;
            for_each_check<true>(record, [&](uint32_t other) {
                const uint32_t theirs = d_state.by_check[other];
                is_flipped_here &= theirs == 0 || (theirs == move && other >= check);
            });
            if (is_flipped_here) {
                flip_column(record);
                flip(d_state.just_flipped, record.column());
            }
        });
    }

    QEC_HOST_DEVICE void flip_column(const column_record& record) const {
        flip(d_state.chosen, record.column());
        for_each_check(record, [&](uint32_t check) { flip(d_state.residual, check); });
    }

    /// Returns how many of a column's checks are quiet in the shot.
    QEC_HOST_DEVICE uint32_t quiet_touches_of(const column_record& record) const {
        uint32_t num_fired = 0;
        for_each_check<true>(record,
                             [&](uint32_t check) { num_fired += bit_of(d_state.syndrome, check); });
        return record.degree() - num_fired;
    }

    /// Adds up the weight and the prediction of the listed columns, and returns how often they
    /// touch a quiet check.
    QEC_HOST_DEVICE uint32_t add_up(uint32_t num_chosen) const {
        const util::csr_view flips = d_model.graph.observables;
        for_own_indices(num_chosen, [&](uint32_t position) {
            const uint32_t column = d_state.list[position];
            const column_record record = d_model.records[column];
            const int64_t weight = d_model.graph.weights[column];
            const uint32_t end = flips.end(column);
            for (uint32_t at = flips.begin(column); at < end; ++at)
                flip(d_state.prediction, flips.entries[at]);
            // A GPU adds 64-bit numbers in shared memory only in a loop of retries.
            team_add(d_state.totals->weight_high, static_cast<int32_t>(weight >> 16));
            team_add(d_state.totals->weight_low, static_cast<int32_t>(weight & 0xffff));
            if (const uint32_t count = quiet_touches_of(record); count > 0)
                team_add(d_state.totals->num_quiet_touches, count);
        });
        d_team.sync();
        return d_state.totals->num_quiet_touches;
    }

    /// Removes the listed columns whose clusters cannot be accepted, and returns whether there
    /// were any.
    QEC_HOST_DEVICE bool remove_doubtful_clusters(uint32_t num_chosen) const {
        // A cluster is named after its highest check. The low half of a check's word comes to
        // hold that name, and the high half of the named check's word then counts the cluster's
        // faults. Other threads change those words meanwhile, so even reading one is atomic.
        const auto word_of = [&](uint32_t check) { return team_add(d_state.by_check[check], 0); };
        const auto cluster_of = [&](const column_record& record) {
            uint32_t name = 0;
            for_each_check(record, [&](uint32_t check) {
                name = gpu::larger(name, gpu::larger(check, word_of(check) & 0xffff));
            });
            return name;
        };
        const auto for_each_chosen = [&](auto visit) {
            for_own_indices(num_chosen, [&](uint32_t position) {
                const column_record record = d_model.records[d_state.list[position]];
                visit(record, cluster_of(record));
            });
        };
        for (bool has_changed = true; has_changed; has_changed = d_team.sync(has_changed)) {
            has_changed = false;
            for_each_chosen([&](const column_record& record, uint32_t name) {
                for_each_check(record, [&](uint32_t check) {
                    has_changed |= team_max(d_state.by_check[check], name) < name;
                });
            });
        }
        for_each_chosen([&](const column_record& record, uint32_t name) {
            uint32_t num_faults = quiet_touches_of(record);
            for_each_check(record, [&](uint32_t check) {
                num_faults += bit_of(d_state.residual, check) * (max_quiet_touches + 1);
            });
            if (num_faults > 0)
                team_add(d_state.by_check[name], gpu::smaller(num_faults, max_quiet_touches + 1)
                                                     << 16);
        });
        d_team.sync();
        bool has_removed = false;
        for_each_chosen([&](const column_record& record, uint32_t name) {
            if (word_of(name) >> 16 > max_quiet_touches) {
                flip_column(record);
                has_removed = true;
            }
        });
        clear(d_state.just_flipped, d_state.column_words);
        return d_team.sync(has_removed);
    }

    /// Writes the outputs of a solved shot.
    QEC_HOST_DEVICE void write(const batch& shots, size_t shot) const {
        const syndrome_map& map = d_model.graph.syndrome_map;
        const auto* flips = reinterpret_cast<const uint8_t*>(d_state.prediction);
        for_own_indices(shots.observables != nullptr ? map.observable_bytes : 0,
                        [&](uint32_t byte) {
                            shots.observables[shot * map.observable_bytes + byte] =
                                flips[byte] ^ map.deterministic_observables[byte];
                        });
        if (d_team.rank != 0)
            return;
        const int64_t weight =
            (int64_t{d_state.totals->weight_high} << 16) + d_state.totals->weight_low;
        write_result(shots, shot, shot_status::solved, static_cast<double>(weight) * weight_unit);
    }

    const view& d_model;
    const workspace d_state;
    const gpu::team d_team;
};

/// Runs the predecoder on that shot of a batch, and gives the shot up unless it is solved.
QEC_HOST_DEVICE inline void decode_shot(const view& model, const batch& shots, size_t shot,
                                        scratch_unit* scratch, gpu::team team) {
    if (!search(model, {scratch}, team).solve(shots, shot) && team.rank == 0)
        write_result(shots, shot, shot_status::gave_up, 0);
}

} // namespace gr::qec::decode::predecoder
