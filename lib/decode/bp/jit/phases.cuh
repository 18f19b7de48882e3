#pragma once

// The arithmetic of Relay-BP's JIT kernel: one thread's share of the graph, and the two phases of a
// pass. In each of its tiles, a thread has one lane of a check, and keeps the columns that it owns
// in registers. Other messages are in slots, which are words of shared memory. thread_assignment.h
// and layout.h say who holds what.
//
// program.cc writes shape.h for each model, with these constants:
//
// - cluster_size, num_warps, num_tiles, blocks_per_processor: the blocks of a cluster, the warps of
//   a block, the tiles of a warp, and the blocks of a multiprocessor.
// - num_owned, num_steps, max_lanes: a thread's columns and its check's reads in one tile, and the
//   most lanes that share a check.
// - first_slot(owned), slot_quads: the slots of a tile's columns before that one, and all of a
//   thread's slots in groups of four.
// - first_padding_slot, end_padding_slot, num_slots: the ranges of a block's slots.
// - unused_pairs, packet_rows: the rows of the tables of unused slots and of halo packets.
// - flip_words, weight_unit: the words of a row of observables, and the unit of integer weights.
// - steps_per_prefix: the steps of a check update that share one stored prefix minimum.
// - has_shared_padding: whether checks share their padding slots, and so must not write to them.
// - is_persistent, writes_marginals: which kind of kernel this is.
// - clips_marginals, has_alpha_ramp, has_deterministic_flips: whether marginals can reach their
//   limit, the scaling varies within a leg, and some observable flips in every shot.
// - has_quick_first_leg: whether the first leg can do without the table of memory strengths.
// - has_even_odds: whether some prior is so near 0 that its column could be chosen before any
//   iteration.

#include "decode/bp/jit/instructions.cuh"
#include "shape.h"

namespace gr::qec::decode::bp::jit {

constexpr word num_threads = 32 * num_warps;
/// The columns of one thread.
constexpr word num_columns = num_tiles * num_owned;
constexpr word column_quads = (num_columns + quad - 1) / quad;
/// The length of the tables that have an entry for each column of each thread.
constexpr word num_positions = cluster_size * column_quads * quad * num_threads;

/// This block's number within its cluster.
QEC_INLINE word block_rank() { return blockIdx.x % cluster_size; }

/// This thread's word in row `index` of a table that has `count` rows for each block.
QEC_INLINE word table_entry(const word* table, word count, word index) {
    // The load is volatile, so that its value is not kept in a register from one pass to the next.
    word value;
    asm volatile(
        "ld.global.nc.b32 %0, [%1];"
        : "=r"(value)
        : "l"(table + (block_rank() * count * num_threads + threadIdx.x) + index * num_threads));
    return value;
}

/// The position of one of this thread's columns, which indexes the tables of all columns.
QEC_INLINE word position_of(word column) {
    return ((block_rank() * column_quads + column / quad) * num_threads + threadIdx.x) * quad +
           column % quad;
}

/// What the two shots do in a column phase. A shot that starts a leg has no scale and no memory
/// strength, which puts its messages back to the priors with no branch.
struct pass_controls {
    /// Each shot's min-sum scaling factor.
    word scale = 0;
    /// In each half2 lane, the number of that shot's row of memory strengths.
    word gamma_rows = 0;
    /// A mask of the shots whose marginals are carried unchanged into a new leg.
    word carried = 0;
};

/// One thread's checks and columns. Every index into its arrays is known at compile time, so they
/// stay in registers.
class thread_graph {
public:
    QEC_INLINE thread_graph(const model_tables& model, word* slots)
        : d_model(model), d_base(pinned(shared_address(slots))) {
#pragma unroll
        for (word index = 0; index < check_slot_pairs; ++index)
            d_check_slots[index] = table_entry(model.check_slots, check_slot_pairs, index);
#pragma unroll
        for (word index = 0; index < prior_pairs; ++index)
            d_prior_llrs[index] = table_entry(model.prior_llrs, prior_pairs, index);
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            d_lanes[tile] = table_entry(model.lanes_per_check, num_tiles, tile);
#pragma unroll
        for (word index = 0; is_persistent && index < unused_pairs; ++index)
            d_unused[index] = unused_pair(index);
    }

    /// Updates this thread's checks, and zeroes its share of the unused slots. A decision bit of
    /// the result is set if one of the checks is unsatisfied in that half2 lane.
    QEC_INLINE word check_phase() {
        word is_unsatisfied = 0;
        repeat<0, num_tiles>([&](auto tile) { is_unsatisfied |= update_check<tile.value>(); });
#pragma unroll
        for (word index = 0; index < unused_pairs; ++index) {
            if (!is_persistent && cluster_size > 1 &&
                index == d_model.sizes[block_rank()].unused_pairs)
                break;
            const word pair = is_persistent ? d_unused[index] : unused_pair(index);
            store_slot(d_base, pair, 0, 0);
            store_slot(d_base, pair, 1, 0);
        }
        return is_unsatisfied;
    }

    /// Refills the padding slots, and updates this thread's columns.
    QEC_INLINE void column_phase(const pass_controls& pass) {
        const word neutral = d_model.message_limit;
#pragma unroll
        for (word first = first_padding_slot / quad; first < end_padding_slot / quad;
             first += num_threads)
            if (first + threadIdx.x < end_padding_slot / quad)
                thread_quads()[first] = {neutral, neutral, neutral, neutral};
        if (has_quick_first_leg && ((pass.gamma_rows & ~decision_bits) | pass.carried) == 0)
            update_columns<false>(pass);
        else
            update_columns<true>(pass);
    }

    /// Calls `take` with each of this thread's columns that the shot in that half2 lane has chosen
    /// as an error.
    template <class Take>
    QEC_INLINE void for_each_chosen(word half_lane, const Take& take) const {
        constexpr word half = (num_columns + 1) / 2;
        word chosen = 0;
#pragma unroll
        for (word low = 0; low < half; ++low) {
            const word high = low + half < num_columns ? d_owner_messages[low + half] : 0;
            chosen += (__byte_perm(d_owner_messages[low], high, 0x400 + 0x202 * half_lane) &
                       decision_bits)
                      << low;
        }
#pragma unroll 1
        for (; chosen != 0; chosen &= chosen - 1) {
            const word bit = __ffs(chosen) - 1;
            take(bit % 16 + bit / 16 * half);
        }
    }

    /// Writes the marginals of this thread's columns, for the shot in that half2 lane, to its row.
    QEC_INLINE void write_marginals(word half_lane, float* row) const {
#pragma unroll
        for (word column = 0; column < num_columns; ++column) {
            const auto bits = static_cast<unsigned short>(d_marginals[column] >> 16 * half_lane);
            float marginal;
            asm("cvt.f32.f16 %0, %1;" : "=f"(marginal) : "h"(bits));
            if (const word error = __ldg(d_model.errors + position_of(column)); error != nothing)
                row[error] = marginal;
        }
    }

    /// Sets the syndrome in that half2 lane. `syndrome_bits` has a bit for each tile.
    QEC_INLINE void set_syndrome(word half_lane, word syndrome_bits) {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            d_syndrome[tile] = choose(half_of(half_lane) & sign_bits,
                                      (syndrome_bits >> tile & 1) * sign_bits, d_syndrome[tile]);
    }

private:
    static constexpr word check_slot_pairs = (num_tiles * num_steps + 1) / 2;
    static constexpr word prior_pairs = (num_columns + 1) / 2;

    /// This thread's first four slots. Its next four are `num_threads` elements further on.
    QEC_INLINE uint4* thread_quads() const {
        return static_cast<uint4*>(__cvta_shared_to_generic(d_base)) + threadIdx.x;
    }

    /// The numbers of two unused slots that this thread zeroes.
    QEC_INLINE word unused_pair(word index) const {
        return table_entry(d_model.unused_slots, unused_pairs, index);
    }

    /// Replaces the messages in one check's slots by its replies, and returns its parity in the
    /// decision bits. Each reply is the signed minimum of the messages before it and of those after
    /// it. Only the prefix is stored, and only once for each group of steps.
    template <word Tile>
    QEC_INLINE word update_check() {
        constexpr word tile = Tile;
        constexpr word first_step = tile * num_steps;
        constexpr word num_groups = (num_steps + steps_per_prefix - 1) / steps_per_prefix;
        word incoming[num_steps];
        word before[num_groups + 1];
        word parity = d_syndrome[tile] ^ d_syndrome[tile] >> 15;
#pragma unroll
        for (word step = 0; step < num_steps; ++step) {
            incoming[step] =
                load_slot(d_base, d_check_slots[(first_step + step) / 2], (first_step + step) % 2);
            parity ^= incoming[step];
        }
        word within = 0;
#pragma unroll
        for (word step = 0; step < num_steps; ++step) {
            const word index = step / steps_per_prefix;
            within =
                step % steps_per_prefix == 0 ? incoming[step] : signed_min(within, incoming[step]);
            if (step % steps_per_prefix == steps_per_prefix - 1 || step + 1 == num_steps)
                before[index + 1] = index == 0 ? within : signed_min(before[index], within);
        }

        // `others` gathers the syndrome, the limit and the messages in the check's other lanes.
        const word sign = d_syndrome[tile] & sign_bits;
        word others = d_model.message_limit | sign;
        word whole = signed_min(d_owned_min[tile], before[num_groups]) ^ sign;
#pragma unroll
        for (word distance = 1; distance < max_lanes; distance *= 2) {
            const word theirs = __shfl_xor_sync(all_lanes, whole, distance);
            const word their_parity = __shfl_xor_sync(all_lanes, parity, distance);
            if (distance < d_lanes[tile]) {
                others = signed_min(others, theirs);
                whole = signed_min(whole, theirs);
                parity ^= their_parity;
            }
        }
        word after = signed_min(others, d_owned_min[tile]);
        d_owned_min[tile] = signed_min(others, before[num_groups]);

        repeat<0, num_groups>([&](auto from_the_end) {
            constexpr word index = num_groups - 1 - from_the_end.value;
            constexpr word first = index * steps_per_prefix;
            constexpr word count =
                first + steps_per_prefix < num_steps ? steps_per_prefix : num_steps - first;
            word earlier[count] = {index == 0 ? 0 : before[index]};
#pragma unroll
            for (word at = 1; at < count; ++at)
                earlier[at] = first + at == 1
                                  ? incoming[0]
                                  : signed_min(earlier[at - 1], incoming[first + at - 1]);
#pragma unroll
            for (word left = count; left > 0; --left) {
                const word step = first + left - 1;
                const word pair = d_check_slots[(first_step + step) / 2];
                const word reply = step == 0 ? after : signed_min(earlier[left - 1], after);
                if constexpr (has_shared_padding)
                    store_slot_below(d_base, pair, (first_step + step) % 2, reply,
                                     d_base + first_padding_slot * sizeof(word));
                else
                    store_slot(d_base, pair, (first_step + step) % 2, reply);
                after = signed_min(after, incoming[step]);
            }
        });
        return parity;
    }

    /// What a column phase carries from one column to the next.
    struct column_walk {
        /// The first leg's memory strength, for the shots that iterate.
        word gamma0;
        /// A mask of the shots that iterate.
        word decisions;
        /// Each shot's row of memory strengths, and the four that were last loaded from it.
        const uint2* rows[2];
        uint2 gammas[2];
        /// The thread's slots, which are loaded and stored four at a time.
        word held[slot_quads * quad];
        /// For each owned column, the signed minimum of the messages of the owned columns after it.
        word later[num_owned];
        /// The signed minimum of all the check's other messages, up to the current column.
        word earlier;
        /// The XOR of the decisions of the tile's columns so far.
        word parity;
    };

    /// Updates all of this thread's columns. Without `HasColumnGammas`, no shot may be past its
    /// first leg.
    template <bool HasColumnGammas>
    QEC_INLINE void update_columns(const pass_controls& pass) {
        column_walk walk;
        walk.gamma0 = d_model.gamma0 & pass.gamma_rows * half_of(0);
#pragma unroll
        for (word half_lane = 0; half_lane < 2; ++half_lane)
            walk.rows[half_lane] = reinterpret_cast<const uint2*>(
                d_model.gammas + ((pass.gamma_rows >> 16 * half_lane & half_of(0)) * num_positions +
                                  position_of(0)));
        walk.decisions = ~not_positive(pass.scale);
        repeat<0, num_columns>(
            [&](auto column) { update_column<HasColumnGammas, column.value>(pass, walk); });
    }

    /// Computes one column's marginal, its hard decision and its messages to its checks.
    template <bool HasColumnGammas, word Column>
    QEC_INLINE void update_column(const pass_controls& pass, column_walk& walk) {
        constexpr word tile = Column / num_owned;
        constexpr word at = Column % num_owned;
        constexpr word first = tile * first_slot(num_owned) + first_slot(at);
        constexpr word end = tile * first_slot(num_owned) + first_slot(at + 1);
        uint4* const quads = thread_quads();
        word* const held = walk.held;

        // The check phase left its replies to the owned columns to be computed here.
        if constexpr (at == 0) {
            walk.earlier = d_owned_min[tile];
#pragma unroll
            for (word next = num_owned - 1; next > 0; --next)
                walk.later[next - 1] =
                    next + 1 == num_owned
                        ? d_owner_messages[Column + next]
                        : signed_min(walk.later[next], d_owner_messages[Column + next]);
        }
        const word reply =
            at + 1 == num_owned ? walk.earlier : signed_min(walk.earlier, walk.later[at]);
        walk.earlier = signed_min(walk.earlier, d_owner_messages[Column]);

        word gamma = walk.gamma0;
        if constexpr (HasColumnGammas)
            gamma = column_gamma(Column, walk);
        word sum = blend(gamma, d_marginals[Column], d_prior_llrs[Column / 2], Column % 2);
        sum = multiply_add(reply, pass.scale, sum);
#pragma unroll
        for (word slot = first; slot < end; ++slot) {
            if (slot % quad == 0) {
                const uint4 four = quads[slot / quad * num_threads];
                held[slot] = four.x;
                held[slot + 1] = four.y;
                held[slot + 2] = four.z;
                held[slot + 3] = four.w;
            }
            sum = multiply_add(held[slot], pass.scale, sum);
        }
        const word marginal = clips_marginals ? signed_min(sum, d_model.marginal_limit) : sum;
        d_marginals[Column] =
            HasColumnGammas ? choose(pass.carried, d_marginals[Column], marginal) : marginal;

        const word decision =
            has_even_odds ? not_positive(sum) & walk.decisions : not_positive(sum);
        const word unscale = pass.scale ^ sign_bits;
        const word to_owner = choose(decision_bits, decision, multiply_add(reply, unscale, sum));
        d_owner_messages[Column] = to_owner;
        d_owned_min[tile] = at == 0 ? to_owner : signed_min(d_owned_min[tile], to_owner);
        walk.parity = at == 0 ? to_owner : walk.parity ^ to_owner;
        if constexpr (at + 1 == num_owned)
            d_syndrome[tile] = choose(decision_bits, walk.parity, d_syndrome[tile]);
#pragma unroll
        for (word slot = first; slot < end; ++slot) {
            held[slot] = choose(decision_bits, decision, multiply_add(held[slot], unscale, sum));
            if (slot % quad == quad - 1 || slot + 1 == num_tiles * first_slot(num_owned)) {
                const word* done = held + slot / quad * quad;
                quads[slot / quad * num_threads] = {done[0], done[1], done[2], done[3]};
            }
        }
    }

    /// The column's memory strength for both shots. Columns must be asked for in order, because it
    /// loads four at a time.
    QEC_INLINE static word column_gamma(word column, column_walk& walk) {
        uint2* const loaded = walk.gammas;
        if (column % quad == 0)
#pragma unroll
            for (word half_lane = 0; half_lane < 2; ++half_lane)
                loaded[half_lane] = __ldg(walk.rows[half_lane] + column / quad * num_threads);
        const bool is_early = column % quad < 2;
        return __byte_perm(is_early ? loaded[0].x : loaded[0].y,
                           is_early ? loaded[1].x : loaded[1].y, column % 2 == 0 ? 0x5410 : 0x7632);
    }

    const model_tables& d_model;
    /// The shared address of slot 0.
    const word d_base;

    /// The slots that its checks read, and its columns' priors, with two entries in a word.
    word d_check_slots[check_slot_pairs];
    word d_prior_llrs[prior_pairs];
    /// The number of lanes that share each of its checks.
    word d_lanes[num_tiles];
    /// The unused slots that it zeroes. Only a persistent kernel has registers to spare for these.
    word d_unused[unused_pairs];
    /// The sign bits hold each check's syndrome. The decision bits hold the parity of the decisions
    /// of the owned columns.
    word d_syndrome[num_tiles] = {};

    word d_marginals[num_columns] = {};
    /// Each column's message to the check that owns it.
    word d_owner_messages[num_columns] = {};
    /// Before the check phase, this is the signed minimum of those messages in each tile. After it,
    /// it is the signed minimum of the check's other messages.
    word d_owned_min[num_tiles] = {};
};

} // namespace gr::qec::decode::bp::jit
