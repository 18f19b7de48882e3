#pragma once

#include "decode/bp/jit/instructions.cuh"
#include "shape.h"

// One thread's share of the graph, and the two phases of a pass. seating.h and layout.h say who
// holds what, and shape.h, which is written for each model, has the sizes.

namespace gr::qec::decode::bp::jit {

constexpr word num_threads = 32 * num_warps;
constexpr word num_columns = num_tiles * num_owned;
constexpr word column_quads = (num_columns + quad - 1) / quad;
constexpr word num_places = num_parts * column_quads * quad * num_threads;

QEC_INLINE word own_part() { return blockIdx.x % num_parts; }

/// This thread's word in row `index` of a table that has `count` rows for each part.
QEC_INLINE word table_entry(const word* table, word count, word index) {
    // Volatile, so that what a pass reads is not kept in a register from one pass to the next.
    word value;
    asm volatile(
        "ld.global.nc.b32 %0, [%1];"
        : "=r"(value)
        : "l"(table + (own_part() * count * num_threads + threadIdx.x) + index * num_threads));
    return value;
}

QEC_INLINE word place_of(word column) {
    return ((own_part() * column_quads + column / quad) * num_threads + threadIdx.x) * quad +
           column % quad;
}

/// What the two shots do in a column phase. A shot that starts a leg has no scale and no memory
/// strength, which puts its messages back to the priors with no branch.
struct pass_controls {
    word scale = 0;
    /// In each half, that shot's row of memory strengths.
    word gamma_rows = 0;
    /// The shots whose marginals are carried into a new leg.
    word carried = 0;
};

class thread_share {
public:
    QEC_INLINE thread_share(const model_tables& model, word* slots)
        : d_model(model), d_base(pinned(shared_address(slots))) {
#pragma unroll
        for (word index = 0; index < visit_pairs; ++index)
            d_visits[index] = table_entry(model.visits, visit_pairs, index);
#pragma unroll
        for (word index = 0; index < prior_pairs; ++index)
            d_priors[index] = table_entry(model.priors, prior_pairs, index);
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            d_lanes[tile] = table_entry(model.lanes_per_check, num_tiles, tile);
#pragma unroll
        for (word index = 0; is_resident && index < unused_pairs; ++index)
            d_unused[index] = unused_pair(index);
    }

    /// In a decision bit of the result, whether one of this thread's checks is not satisfied.
    QEC_INLINE word check_phase() {
        word is_open = 0;
        repeat<0, num_tiles>([&](auto tile) { is_open |= update_check<tile.value>(); });
#pragma unroll
        for (word index = 0; index < unused_pairs; ++index) {
            if (!is_resident && num_parts > 1 && index == d_model.sizes[own_part()].unused_pairs)
                break;
            const word pair = is_resident ? d_unused[index] : unused_pair(index);
            store_slot(d_base, pair, 0, 0);
            store_slot(d_base, pair, 1, 0);
        }
        return is_open;
    }

    QEC_INLINE void column_phase(const pass_controls& pass) {
        const word neutral = d_model.message_limit;
#pragma unroll
        for (word first = first_padding_slot / quad; first < end_padding_slot / quad;
             first += num_threads)
            if (first + threadIdx.x < end_padding_slot / quad)
                own_quads()[first] = {neutral, neutral, neutral, neutral};
        if (has_quick_first_leg && ((pass.gamma_rows & ~decision_bits) | pass.carried) == 0)
            update_columns<false>(pass);
        else
            update_columns<true>(pass);
    }

    /// Calls `take` with each of its columns that this side has chosen.
    template <class Take>
    QEC_INLINE void for_each_chosen(word side, const Take& take) const {
        constexpr word half = (num_columns + 1) / 2;
        word chosen = 0;
#pragma unroll
        for (word low = 0; low < half; ++low) {
            const word high = low + half < num_columns ? d_own[low + half] : 0;
            chosen += (__byte_perm(d_own[low], high, 0x400 + 0x202 * side) & decision_bits) << low;
        }
#pragma unroll 1
        for (; chosen != 0; chosen &= chosen - 1) {
            const word bit = __ffs(chosen) - 1;
            take(bit % 16 + bit / 16 * half);
        }
    }

    /// Writes the marginals of this thread's columns, for the shot in that half2 lane, to its row.
    QEC_INLINE void write_marginals(word side, float* row) const {
#pragma unroll
        for (word column = 0; column < num_columns; ++column) {
            const auto bits = static_cast<unsigned short>(d_marginals[column] >> 16 * side);
            float marginal;
            asm("cvt.f32.f16 %0, %1;" : "=f"(marginal) : "h"(bits));
            if (const word error = __ldg(d_model.errors + place_of(column)); error != nothing)
                row[error] = marginal;
        }
    }

    /// A bit for each tile.
    QEC_INLINE void set_syndrome(word side, word fired) {
#pragma unroll
        for (word tile = 0; tile < num_tiles; ++tile)
            d_syndrome[tile] = choose(half_of(side) & sign_bits, (fired >> tile & 1) * sign_bits,
                                      d_syndrome[tile]);
    }

private:
    static constexpr word visit_pairs = (num_tiles * num_steps + 1) / 2;
    static constexpr word prior_pairs = (num_columns + 1) / 2;

    QEC_INLINE uint4* own_quads() const {
        return static_cast<uint4*>(__cvta_shared_to_generic(d_base)) + threadIdx.x;
    }

    QEC_INLINE word unused_pair(word index) const {
        return table_entry(d_model.unused_slots, unused_pairs, index);
    }

    /// Each answer is the meet of what comes before its message and of what comes after. Only the
    /// first of those is kept, for each group of steps.
    template <word Tile>
    QEC_INLINE word update_check() {
        constexpr word tile = Tile;
        constexpr word first_step = tile * num_steps;
        constexpr word num_groups = (num_steps + group - 1) / group;
        word incoming[num_steps];
        word before[num_groups + 1];
        word parity = d_syndrome[tile] ^ d_syndrome[tile] >> 15;
#pragma unroll
        for (word step = 0; step < num_steps; ++step) {
            incoming[step] =
                load_slot(d_base, d_visits[(first_step + step) / 2], (first_step + step) % 2);
            parity ^= incoming[step];
        }
        word within = 0;
#pragma unroll
        for (word step = 0; step < num_steps; ++step) {
            const word index = step / group;
            within = step % group == 0 ? incoming[step] : meet(within, incoming[step]);
            if (step % group == group - 1 || step + 1 == num_steps)
                before[index + 1] = index == 0 ? within : meet(before[index], within);
        }

        const word sign = d_syndrome[tile] & sign_bits;
        word others = d_model.message_limit | sign;
        word whole = meet(d_own_meet[tile], before[num_groups]) ^ sign;
#pragma unroll
        for (word distance = 1; distance < most_lanes; distance *= 2) {
            const word theirs = __shfl_xor_sync(all_lanes, whole, distance);
            const word their_parity = __shfl_xor_sync(all_lanes, parity, distance);
            if (distance < d_lanes[tile]) {
                others = meet(others, theirs);
                whole = meet(whole, theirs);
                parity ^= their_parity;
            }
        }
        word after = meet(others, d_own_meet[tile]);
        d_own_meet[tile] = meet(others, before[num_groups]);

        repeat<0, num_groups>([&](auto from_the_end) {
            constexpr word index = num_groups - 1 - from_the_end.value;
            constexpr word first = index * group;
            constexpr word count = first + group < num_steps ? group : num_steps - first;
            word earlier[count] = {index == 0 ? 0 : before[index]};
#pragma unroll
            for (word at = 1; at < count; ++at)
                earlier[at] =
                    first + at == 1 ? incoming[0] : meet(earlier[at - 1], incoming[first + at - 1]);
#pragma unroll
            for (word left = count; left > 0; --left) {
                const word step = first + left - 1;
                store_slot(d_base, d_visits[(first_step + step) / 2], (first_step + step) % 2,
                           step == 0 ? after : meet(earlier[left - 1], after));
                after = meet(after, incoming[step]);
            }
        });
        return parity;
    }

    /// What a column phase carries from one column to the next.
    struct column_walk {
        word gamma0;
        word decisions;
        const uint2* rows[2];
        uint2 gammas[2];
        word held[slot_quads * quad];
        /// The meets of a check's own messages after each, and of all its others before it.
        word later[num_owned];
        word earlier;
        word parity;
    };

    template <bool HasOwnGammas>
    QEC_INLINE void update_columns(const pass_controls& pass) {
        column_walk walk;
        walk.gamma0 = d_model.gamma0 & pass.gamma_rows * half_of(0);
#pragma unroll
        for (word side = 0; side < 2; ++side)
            walk.rows[side] = reinterpret_cast<const uint2*>(
                d_model.gammas +
                ((pass.gamma_rows >> 16 * side & half_of(0)) * num_places + place_of(0)));
        walk.decisions = ~not_positive(pass.scale);
        repeat<0, num_columns>(
            [&](auto column) { update_column<HasOwnGammas, column.value>(pass, walk); });
    }

    template <bool HasOwnGammas, word Column>
    QEC_INLINE void update_column(const pass_controls& pass, column_walk& walk) {
        constexpr word tile = Column / num_owned;
        constexpr word at = Column % num_owned;
        constexpr word first = tile * first_slot(num_owned) + first_slot(at);
        constexpr word end = tile * first_slot(num_owned) + first_slot(at + 1);
        uint4* const quads = own_quads();
        word* const held = walk.held;

        // The check phase left the answers to the thread's own messages to be made here.
        if constexpr (at == 0) {
            walk.earlier = d_own_meet[tile];
#pragma unroll
            for (word next = num_owned - 1; next > 0; --next)
                walk.later[next - 1] = next + 1 == num_owned
                                           ? d_own[Column + next]
                                           : meet(walk.later[next], d_own[Column + next]);
        }
        const word answer = at + 1 == num_owned ? walk.earlier : meet(walk.earlier, walk.later[at]);
        walk.earlier = meet(walk.earlier, d_own[Column]);

        word gamma = walk.gamma0;
        if constexpr (HasOwnGammas)
            gamma = own_gamma(Column, walk);
        word sum = blend(gamma, d_marginals[Column], d_priors[Column / 2], Column % 2);
        sum = multiply_add(answer, pass.scale, sum);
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
        const word marginal = clips_marginals ? meet(sum, d_model.marginal_limit) : sum;
        d_marginals[Column] =
            HasOwnGammas ? choose(pass.carried, d_marginals[Column], marginal) : marginal;

        const word decision =
            has_even_odds ? not_positive(sum) & walk.decisions : not_positive(sum);
        const word unscale = pass.scale ^ sign_bits;
        const word own = choose(decision_bits, decision, multiply_add(answer, unscale, sum));
        d_own[Column] = own;
        d_own_meet[tile] = at == 0 ? own : meet(d_own_meet[tile], own);
        walk.parity = at == 0 ? own : walk.parity ^ own;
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

    QEC_INLINE static word own_gamma(word column, column_walk& walk) {
        uint2* const loaded = walk.gammas;
        if (column % quad == 0)
#pragma unroll
            for (word side = 0; side < 2; ++side)
                loaded[side] = __ldg(walk.rows[side] + column / quad * num_threads);
        const bool is_early = column % quad < 2;
        return __byte_perm(is_early ? loaded[0].x : loaded[0].y,
                           is_early ? loaded[1].x : loaded[1].y, column % 2 == 0 ? 0x5410 : 0x7632);
    }

    const model_tables& d_model;
    const word d_base;

    word d_visits[visit_pairs];
    word d_priors[prior_pairs];
    word d_lanes[num_tiles];
    /// Only a resident kernel has registers to spare for these.
    word d_unused[unused_pairs];
    /// In the sign bits. The decision bits have the parity of the check's own columns.
    word d_syndrome[num_tiles] = {};

    word d_marginals[num_columns] = {};
    /// Each column's message to the check that owns it.
    word d_own[num_columns] = {};
    /// Before the check phase, the meet of those. After it, the meet of the check's other messages.
    word d_own_meet[num_tiles] = {};
};

} // namespace gr::qec::decode::bp::jit
