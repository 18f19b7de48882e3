#pragma once

#include "decode/relay_bp/fitted/phases.cuh"

// What the blocks of a cluster tell one another in each pass. A message to another block's check is
// copied to a ghost slot there, and its answer is copied back.

namespace gr::qec::decode::relay::fitted {

#if QEC_PARTS > 1
struct exchange_variables {
    inbox messages;
    inbox answers;
    /// Every block hears from every other in both steps, so that none gets a pass ahead.
    word tokens[num_parts];
    word votes[num_parts];
};

class exchange {
public:
    QEC_INLINE exchange(const model_tables& model, word* slots, exchange_variables& shared)
        : d_model(model), d_slots(slots), d_shared(shared) {
        if (threadIdx.x == 0) {
            shared.messages.open();
            shared.answers.open();
        }
#pragma unroll
        for (word row = 0; keeps_rows && row < outgoing_rows; ++row)
            d_outgoing[row] = table_entry(model.outgoing, outgoing_rows, row);
#pragma unroll
        for (word row = 0; keeps_rows && row < returning_rows; ++row)
            d_returning[row] = table_entry(model.returning, returning_rows, row);
#pragma unroll
        for (word step = 0; step < 2; ++step)
            d_bytes[step] = model.incoming_bytes[2 * own_part() + step] + sizeof(shared.votes);
    }

    QEC_INLINE static void sync_all() { sync_cluster(); }
    template <class T>
    QEC_INLINE static T* in_part(word part, T* own) {
        return copy_in(part, own);
    }

    /// After the column phase and a barrier.
    QEC_INLINE void send_messages(word pass) {
        if (threadIdx.x == 0)
            d_shared.messages.expect(d_bytes[0]);
        move<outgoing_rows>([&](word row) { return outgoing(row); },
                            [&](word, word transfer) { return d_slots[transfer & 0xffff]; },
                            [&](word transfer, word value) {
                                d_shared.messages.send(transfer >> transfer_part_shift,
                                                       far_slot(transfer), value);
                            });
        if (threadIdx.x < num_parts)
            d_shared.messages.send(threadIdx.x, d_shared.tokens + own_part(), 0);
        d_shared.messages.await(pass);
    }

    /// After the check phase and a barrier. Returns the OR of all blocks' votes.
    QEC_INLINE word send_answers(word pass, word vote) {
        if (threadIdx.x == 0)
            d_shared.answers.expect(d_bytes[1]);
        move<returning_rows>(
            [&](word row) { return returning(row); },
            [&](word row, word) { return d_slots[first_ghost_slot + row * num_threads + threadIdx.x]; },
            [&](word transfer, word value) {
                d_shared.answers.send(transfer >> transfer_part_shift,
                                      scatters_afar ? d_slots + (transfer & 0xffff) : far_slot(transfer), value);
            });
        if (threadIdx.x < num_parts)
            d_shared.answers.send(threadIdx.x, d_shared.votes + own_part(), vote);
        d_shared.answers.await(pass);
        const word lane = threadIdx.x % 32;
        const word votes = __reduce_or_sync(all_lanes, lane < num_parts ? d_shared.votes[lane] : 0);
        if (scatters_afar)
            return votes;
        move<outgoing_rows>(
            [&](word row) { return outgoing(row); },
            [&](word row, word) { return d_slots[first_answer_slot + row * num_threads + threadIdx.x]; },
            [&](word transfer, word value) { d_slots[transfer & 0xffff] = value; });
        __syncthreads();
        return votes;
    }

private:
    static constexpr bool keeps_rows = outgoing_rows + returning_rows <= most_kept_rows;

    /// A few rows at a time: enough to hide their loads, and few enough to spill no register.
    template <word Rows, class Transfer, class Load, class Store>
    QEC_INLINE static void move(const Transfer& transfer_at, const Load& load, const Store& store) {
        constexpr word chunks = keeps_rows ? 1 : (Rows + 7) / 8;
        constexpr word count = (Rows + chunks - 1) / chunks;
#pragma unroll 1
        for (word first = 0; first < Rows; first += count) {
            word transfers[count];
            word values[count];
#pragma unroll
            for (word at = 0; at < count; ++at)
                transfers[at] = first + at < Rows ? transfer_at(first + at) : nothing;
#pragma unroll
            for (word at = 0; at < count; ++at)
                values[at] = transfers[at] != nothing ? load(first + at, transfers[at]) : 0;
#pragma unroll
            for (word at = 0; at < count; ++at)
                if (transfers[at] != nothing)
                    store(transfers[at], values[at]);
        }
    }

    QEC_INLINE word outgoing(word row) const {
        return keeps_rows ? d_outgoing[row] : table_entry(d_model.outgoing, outgoing_rows, row);
    }
    QEC_INLINE word returning(word row) const {
        return keeps_rows ? d_returning[row] : table_entry(d_model.returning, returning_rows, row);
    }
    QEC_INLINE const word* far_slot(word transfer) const {
        constexpr word row_mask = (1U << (transfer_part_shift - transfer_row_shift)) - 1;
        return d_slots + 32 * (transfer >> transfer_row_shift & row_mask) + threadIdx.x % 32;
    }

    const model_tables& d_model;
    word* const d_slots;
    exchange_variables& d_shared;
    word d_outgoing[outgoing_rows];
    word d_returning[returning_rows];
    word d_bytes[2];
};
#else
struct exchange_variables {};

class exchange {
public:
    QEC_INLINE exchange(const model_tables&, word*, exchange_variables&) {}

    QEC_INLINE static void sync_all() { __syncthreads(); }
    template <class T>
    QEC_INLINE static T* in_part(word /*part*/, T* own) {
        return own;
    }
    QEC_INLINE void send_messages(word /*pass*/) {}
    QEC_INLINE word send_answers(word /*pass*/, word vote) { return vote; }
};
#endif

} // namespace gr::qec::decode::relay::fitted
