#pragma once

// The halo exchange of Relay-BP's JIT kernel: what the blocks of a cluster tell one another in each
// pass. A message for another block's check is sent from its slot in shared memory to a ghost slot
// there, and the check's reply is fetched back. A warp moves one halo packet at a time, with four
// messages for each lane. ghosts.h plans the packets.

#include "decode/bp/jit/phases.cuh"

namespace gr::qec::decode::bp::jit {

#if QEC_CLUSTER_SIZE > 1
/// A block's shared variables for the exchange.
struct exchange_variables {
    /// Counts the messages that arrive in the ghost slots.
    transaction_barrier messages;
    /// These count the arriving votes. Even and odd passes have one each, since a block can be a
    /// vote ahead of another.
    transaction_barrier vote_barriers[2];
    /// Each block's vote, which says whether it has unsatisfied checks.
    word votes[2][cluster_size];
};

/// One thread's share of the exchange. All threads of the cluster make the same calls.
class exchange {
public:
    QEC_INLINE exchange(const model_tables& model, word* slots, exchange_variables& shared)
        : d_model(model), d_base(shared_address(slots)), d_shared(shared) {
        if (threadIdx.x == 0) {
            shared.messages.open();
            shared.vote_barriers[0].open();
            shared.vote_barriers[1].open();
        }
        d_sizes = model.sizes[block_rank()];
#pragma unroll
        for (word row = 0; keeps_packets && row < packet_rows; ++row)
            d_packets[row] = read_packet(row);
    }

    /// A barrier for all blocks that decode these shots.
    QEC_INLINE static void sync_all() { sync_cluster(); }
    /// A pointer to that block's copy of a shared variable.
    template <class T>
    QEC_INLINE static T* in_block(word block, T* local) {
        return map_to_block(block, local);
    }

    /// Sends this block's messages, and waits for those of the others. Call it after the column
    /// phase and a barrier.
    QEC_INLINE void send_messages(word pass) {
        if (threadIdx.x == 0)
            d_shared.messages.expect(d_sizes.incoming_bytes);
        move(
            [&](const halo_packet& packet) {
                return uint4{
                    load_slot(d_base, packet.slots.x, 0), load_slot(d_base, packet.slots.x, 1),
                    load_slot(d_base, packet.slots.y, 0), load_slot(d_base, packet.slots.y, 1)};
            },
            [&](const halo_packet& packet, uint4 values) {
                d_shared.messages.send(packet.destination >> 16, ghosts_of(packet), values);
            });
        d_shared.messages.await(pass);
    }

    /// Sends this block's vote, waits for all votes, and fetches the replies from the other blocks.
    /// Returns the OR of the votes. Call it after the check phase and a barrier.
    QEC_INLINE word fetch_replies(word pass, word vote) {
        transaction_barrier& vote_barriers = d_shared.vote_barriers[pass % 2];
        word* const block_votes = d_shared.votes[pass % 2];
        if (threadIdx.x < cluster_size)
            vote_barriers.send(threadIdx.x, shared_address(block_votes + block_rank()), vote);
        if (threadIdx.x == 0)
            vote_barriers.expect(cluster_size * sizeof(word));
        vote_barriers.await(pass / 2);
        move(
            [&](const halo_packet& packet) {
                return load_from(packet.destination >> 16, ghosts_of(packet));
            },
            [&](const halo_packet& packet, uint4 values) {
                store_slot(d_base, packet.slots.x, 0, values.x);
                store_slot(d_base, packet.slots.x, 1, values.y);
                store_slot(d_base, packet.slots.y, 0, values.z);
                store_slot(d_base, packet.slots.y, 1, values.w);
            });
        const word lane = threadIdx.x % 32;
        const word votes = __reduce_or_sync(all_lanes, lane < cluster_size ? block_votes[lane] : 0);
        __syncthreads();
        return votes;
    }

private:
    /// Whether there are enough registers to keep the packets' addresses between passes.
    static constexpr bool keeps_packets = num_tiles == 1 && packet_rows <= 4;

    /// One lane's share of a halo packet.
    struct halo_packet {
        /// The receiving block in the high 16 bits, and the packet's first ghost slot in the low
        /// 16.
        word destination;
        /// The numbers of the lane's four slots in this block, with 16 bits each.
        uint2 slots;
    };

    /// Whether this warp has a packet in that row of the table.
    QEC_INLINE bool has_packet(word row) const {
        return row * num_warps + threadIdx.x / 32 < d_sizes.num_packets;
    }

    QEC_INLINE halo_packet read_packet(word row) const {
        const word at = (block_rank() * packet_rows + row) * num_threads + threadIdx.x;
        return {__ldg(d_model.packet_destinations + at / 32),
                __ldg(reinterpret_cast<const uint2*>(d_model.packet_sources) + at)};
    }

    /// The shared address of this lane's four ghosts in the receiving block.
    QEC_INLINE word ghosts_of(const halo_packet& packet) const {
        return d_base + sizeof(word) * ((packet.destination & 0xffff) + quad * (threadIdx.x % 32));
    }

    /// Calls `load` and then `store` for each of this warp's packets. It takes a few rows at a
    /// time: enough to hide the latency of their loads, and few enough to spill no register.
    template <class Load, class Store>
    QEC_INLINE void move(const Load& load, const Store& store) const {
        constexpr word max_rows = 4;
        constexpr word chunks = packet_rows > 0 ? (packet_rows + max_rows - 1) / max_rows : 1;
        constexpr word count = packet_rows > 0 ? (packet_rows + chunks - 1) / chunks : 1;
#pragma unroll 1
        for (word first = 0; first < packet_rows; first += count) {
            halo_packet packets[count];
            uint4 values[count];
#pragma unroll
            for (word at = 0; at < count; ++at)
                packets[at] =
                    keeps_packets ? d_packets[at] : read_packet(min(first + at, packet_rows - 1));
#pragma unroll
            for (word at = 0; at < count; ++at)
                if (has_packet(first + at))
                    values[at] = load(packets[at]);
#pragma unroll
            for (word at = 0; at < count; ++at)
                if (has_packet(first + at))
                    store(packets[at], values[at]);
        }
    }

    const model_tables& d_model;
    /// The shared address of slot 0, which is the same in every block.
    const word d_base;
    exchange_variables& d_shared;
    block_sizes d_sizes;
    halo_packet d_packets[4];
};
#else
/// A single block needs no shared variables for an exchange.
struct exchange_variables {};

/// A single block has nothing to exchange.
class exchange {
public:
    QEC_INLINE exchange(const model_tables&, word*, exchange_variables&) {}

    QEC_INLINE static void sync_all() { __syncthreads(); }
    template <class T>
    QEC_INLINE static T* in_block(word /*block*/, T* local) {
        return local;
    }
    QEC_INLINE void send_messages(word /*pass*/) {}
    QEC_INLINE word fetch_replies(word /*pass*/, word vote) { return vote; }
};
#endif

} // namespace gr::qec::decode::bp::jit
