#pragma once

// The halo exchange of Relay-BP's JIT kernel: what the blocks of a cluster tell one another in each
// pass. A message for another block's check is sent from its slot in shared memory to a ghost slot
// there, and the check's reply is fetched back. A warp moves one halo packet at a time, with four
// messages for each lane. ghosts.h plans the packets.

#include "decode/bp/jit/phases.cuh"

namespace gr::qec::decode::bp::jit {

#if QEC_PARTS > 1
/// A block's shared variables for the exchange.
struct exchange_variables {
    /// Counts the messages that arrive in the ghost slots.
    inbox messages;
    /// These count the arriving votes. Even and odd passes have one each, since a block can be a
    /// vote ahead of another.
    inbox ballots[2];
    /// Each block's vote, which says whether it has unsatisfied checks.
    word votes[2][num_parts];
};

/// One thread's share of the exchange. All threads of the cluster make the same calls.
class exchange {
public:
    QEC_INLINE exchange(const model_tables& model, word* slots, exchange_variables& shared)
        : d_model(model), d_base(shared_address(slots)), d_shared(shared) {
        if (threadIdx.x == 0) {
            shared.messages.open();
            shared.ballots[0].open();
            shared.ballots[1].open();
        }
        d_sizes = model.sizes[own_part()];
#pragma unroll
        for (word row = 0; keeps_parcels && row < parcel_rows; ++row)
            d_parcels[row] = read_parcel(row);
    }

    /// A barrier for all blocks that decode these shots.
    QEC_INLINE static void sync_all() { sync_cluster(); }
    /// A pointer to that block's copy of a shared variable.
    template <class T>
    QEC_INLINE static T* in_part(word part, T* own) {
        return copy_in(part, own);
    }

    /// Sends this block's messages, and waits for those of the others. Call it after the column
    /// phase and a barrier.
    QEC_INLINE void send_messages(word pass) {
        if (threadIdx.x == 0)
            d_shared.messages.expect(d_sizes.incoming_bytes);
        move(
            [&](const parcel& each) {
                return uint4{load_slot(d_base, each.slots.x, 0), load_slot(d_base, each.slots.x, 1),
                             load_slot(d_base, each.slots.y, 0),
                             load_slot(d_base, each.slots.y, 1)};
            },
            [&](const parcel& each, uint4 values) {
                d_shared.messages.send(each.place >> 16, ghosts_of(each), values);
            });
        d_shared.messages.await(pass);
    }

    /// Sends this block's vote, waits for all votes, and fetches the replies from the other blocks.
    /// Returns the OR of the votes. Call it after the check phase and a barrier.
    QEC_INLINE word fetch_answers(word pass, word vote) {
        inbox& ballots = d_shared.ballots[pass % 2];
        word* const cast = d_shared.votes[pass % 2];
        if (threadIdx.x < num_parts)
            ballots.send(threadIdx.x, shared_address(cast + own_part()), vote);
        if (threadIdx.x == 0)
            ballots.expect(num_parts * sizeof(word));
        ballots.await(pass / 2);
        move([&](const parcel& each) { return load_from(each.place >> 16, ghosts_of(each)); },
             [&](const parcel& each, uint4 values) {
                 store_slot(d_base, each.slots.x, 0, values.x);
                 store_slot(d_base, each.slots.x, 1, values.y);
                 store_slot(d_base, each.slots.y, 0, values.z);
                 store_slot(d_base, each.slots.y, 1, values.w);
             });
        const word lane = threadIdx.x % 32;
        const word votes = __reduce_or_sync(all_lanes, lane < num_parts ? cast[lane] : 0);
        __syncthreads();
        return votes;
    }

private:
    /// Whether there are enough registers to keep the packets' addresses between passes.
    static constexpr bool keeps_parcels = num_tiles == 1 && parcel_rows <= 4;

    /// One lane's share of a halo packet.
    struct parcel {
        /// The receiving block in the high 16 bits, and the packet's first ghost slot in the low
        /// 16.
        word place;
        /// The numbers of the lane's four slots in this block, with 16 bits each.
        uint2 slots;
    };

    /// Whether this warp has a packet in that row of the table.
    QEC_INLINE bool has_parcel(word row) const {
        return row * num_warps + threadIdx.x / 32 < d_sizes.num_parcels;
    }

    QEC_INLINE parcel read_parcel(word row) const {
        const word at = (own_part() * parcel_rows + row) * num_threads + threadIdx.x;
        return {__ldg(d_model.parcel_places + at / 32),
                __ldg(reinterpret_cast<const uint2*>(d_model.parcel_sources) + at)};
    }

    /// The shared address of this lane's four ghosts in the receiving block.
    QEC_INLINE word ghosts_of(const parcel& each) const {
        return d_base + sizeof(word) * ((each.place & 0xffff) + quad * (threadIdx.x % 32));
    }

    /// Calls `load` and then `store` for each of this warp's packets. It takes a few rows at a
    /// time: enough to hide the latency of their loads, and few enough to spill no register.
    template <class Load, class Store>
    QEC_INLINE void move(const Load& load, const Store& store) const {
        constexpr word most_rows = 4;
        constexpr word chunks = parcel_rows > 0 ? (parcel_rows + most_rows - 1) / most_rows : 1;
        constexpr word count = parcel_rows > 0 ? (parcel_rows + chunks - 1) / chunks : 1;
#pragma unroll 1
        for (word first = 0; first < parcel_rows; first += count) {
            parcel parcels[count];
            uint4 values[count];
#pragma unroll
            for (word at = 0; at < count; ++at)
                parcels[at] =
                    keeps_parcels ? d_parcels[at] : read_parcel(min(first + at, parcel_rows - 1));
#pragma unroll
            for (word at = 0; at < count; ++at)
                if (has_parcel(first + at))
                    values[at] = load(parcels[at]);
#pragma unroll
            for (word at = 0; at < count; ++at)
                if (has_parcel(first + at))
                    store(parcels[at], values[at]);
        }
    }

    const model_tables& d_model;
    /// The shared address of slot 0, which is the same in every block.
    const word d_base;
    exchange_variables& d_shared;
    part_sizes d_sizes;
    parcel d_parcels[4];
};
#else
struct exchange_variables {};

/// A single block has nothing to exchange.
class exchange {
public:
    QEC_INLINE exchange(const model_tables&, word*, exchange_variables&) {}

    QEC_INLINE static void sync_all() { __syncthreads(); }
    template <class T>
    QEC_INLINE static T* in_part(word /*part*/, T* own) {
        return own;
    }
    QEC_INLINE void send_messages(word /*pass*/) {}
    QEC_INLINE word fetch_answers(word /*pass*/, word vote) { return vote; }
};
#endif

} // namespace gr::qec::decode::bp::jit
