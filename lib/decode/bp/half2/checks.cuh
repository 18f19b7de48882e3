#pragma once

// The check phase of the half2 kernel: the min-sum update of a tile of checks by one warp. A slot
// is the word that holds an edge's message for both shots. Each lane reads one slot in each step,
// and a check with many edges is shared among several lanes.

#include "decode/bp/half2/kernel.h"
#include "decode/bp/half_pair.cuh"

namespace gr::qec::decode::bp {

/// A lane's slot numbers where the messages are in shared memory. They have 16 bits, so a register
/// holds two.
struct shared_check_slots {
    word pairs[max_steps / 2];

    /// Reads the lane's slot numbers for that tile.
    __device__ void load(const half2_view& graph, check_tile tile, uint32_t lane) {
        const word* table = graph.check_slots + tile.first_step / 2 * warp_lanes + lane;
#pragma unroll
        for (uint32_t pair = 0; pair < max_steps / 2; ++pair)
            pairs[pair] = 2 * pair < tile.num_steps ? __ldg(table + pair * warp_lanes) : 0;
    }

    /// The lane's message in that step. A dot product picks and scales the index in one
    /// instruction, on a pipe that is otherwise idle. It is volatile so that the compiler does not
    /// spend a register on every address.
    __device__ word& slot(word* messages, uint32_t step) const {
        const word scales = sizeof(word) << (step % 2 * 8);
        uint32_t offset;
        asm volatile("dp2a.lo.u32.u32 %0, %1, %2, 0;"
                     : "=r"(offset)
                     : "r"(pairs[step / 2]), "r"(scales));
        return *reinterpret_cast<word*>(reinterpret_cast<char*>(messages) + offset);
    }
};

/// A lane's slot numbers where the messages are in global memory. They have 32 bits, and are read
/// from the table at each use.
struct global_check_slots {
    const word* table;

    __device__ void load(const half2_view& graph, check_tile tile, uint32_t lane) {
        table = graph.check_slots + size_t{tile.first_step} * warp_lanes + lane;
    }

    __device__ word& slot(word* messages, uint32_t step) const {
        return messages[__ldg(table + step * warp_lanes)];
    }
};

/// Turns a tile's messages to checks into messages to columns, in place and not yet scaled.
/// `parity` has the syndrome in its sign and decision bits. In the result, a decision bit is set if
/// this lane's check is not satisfied.
template <uint32_t Steps, class CheckSlots>
__device__ __forceinline__ word update_checks(word* messages, const CheckSlots& check_slots,
                                              uint32_t lanes_per_check, word parity, word limit) {
    word incoming[Steps];
#pragma unroll
    for (uint32_t step = 0; step < Steps; ++step)
        incoming[step] = check_slots.slot(messages, step);

    __half2 min1 = halves(limit);
    __half2 min2 = min1;
#pragma unroll
    for (uint32_t step = 0; step < Steps; ++step) {
        const __half2 size = __habs2(halves(incoming[step]));
        parity ^= incoming[step];
        min2 = __hmin2(min2, __hmax2(min1, size));
        min1 = __hmin2(min1, size);
    }
    for (uint32_t distance = 1; distance < lanes_per_check; distance *= 2) {
        const __half2 their_min1 = __shfl_xor_sync(~0U, min1, distance);
        const __half2 their_min2 = __shfl_xor_sync(~0U, min2, distance);
        parity ^= __shfl_xor_sync(~0U, parity, distance);
        min2 = __hmin2(__hmin2(min2, their_min2), __hmax2(min1, their_min1));
        min1 = __hmin2(min1, their_min1);
    }

    // Once clipped to `min2`, a message has one of the two magnitudes, and the reply has the other.
    const word exchange = bits_of(min1) ^ bits_of(min2) ^ (parity & sign_bits);
#pragma unroll
    for (uint32_t step = 0; step < Steps; ++step)
        check_slots.slot(messages, step) = clip(incoming[step], bits_of(min2)) ^ exchange;
    return parity;
}

/// Calls the version of update_checks() for the tile's number of steps, by a binary search from
/// MinSteps to MaxSteps.
template <uint32_t MinSteps = step_multiple, uint32_t MaxSteps = max_steps, class CheckSlots>
__device__ __forceinline__ word update_tile(word* messages, const CheckSlots& check_slots,
                                            check_tile tile, word parity, word limit) {
    if constexpr (MinSteps == MaxSteps) {
        return tile.num_steps == 0 ? parity
                                   : update_checks<MinSteps>(messages, check_slots,
                                                             tile.lanes_per_check, parity, limit);
    } else {
        constexpr uint32_t middle = (MinSteps + MaxSteps) / 2 / step_multiple * step_multiple;
        return tile.num_steps <= middle
                   ? update_tile<MinSteps, middle>(messages, check_slots, tile, parity, limit)
                   : update_tile<middle + step_multiple, MaxSteps>(messages, check_slots, tile,
                                                                   parity, limit);
    }
}

} // namespace gr::qec::decode::bp
