#pragma once

// The column phase of the half2 kernel, which turns the checks' messages into marginals and new
// messages to the checks. A warp updates a tile of 64 columns of one degree, and each lane has two
// neighbouring columns. Every word holds a value for each of two shots.

#include "decode/bp/half2/kernel.h"
#include "decode/bp/half_pair.cuh"

namespace gr::qec::decode::bp {

/// What the two shots do in this column phase. A shot that starts a leg has no scale and no memory
/// strength, which puts its messages back to the priors with no branch.
struct pass_controls {
    /// Each shot's min-sum scaling factor.
    word scale = 0;
    /// Each shot's memory strength, where all its columns have the same.
    word gamma = 0;
    /// A mask of the shots that take each column's own memory strength instead.
    word column_gamma = 0;
    /// A mask of the shots whose marginals are carried unchanged into a new leg.
    word carried = 0;
    /// The decision bits of the shots that iterate. The others choose no column.
    word decisions = 0;
};

/// The arrays that the column phase uses, with each element covering a lane's two columns.
struct column_state {
    uint2* messages;
    uint2* marginals;
    const uint2* gammas;
    const float2* prior_llrs;
    word marginal_limit;
};

/// One column's sum of its memory term and its incoming messages.
class column_sum {
public:
    /// Starts with the memory term, which is prior + gamma (marginal - prior).
    __device__ column_sum(const pass_controls& pass, float prior, word marginal, word column_gamma)
        : d_scale(halves(pass.scale)) {
        const __half2 prior_llrs = __float2half2_rn(prior);
        const __half2 gamma = halves(choose(pass.column_gamma, column_gamma, pass.gamma));
        d_sum = __hfma2(gamma, __hsub2(halves(marginal), prior_llrs), prior_llrs);
    }

    /// Scales a message from a check, and adds it.
    __device__ void add(word message) { d_sum = __hfma2(halves(message), d_scale, d_sum); }

    /// Takes the hard decisions, once all messages are added, and returns the new marginal.
    __device__ word finish(const pass_controls& pass, word marginal, word limit) {
        d_decisions = __hle2_mask(d_sum, halves(0)) & pass.decisions;
        return choose(pass.carried, marginal, clip(bits_of(d_sum), limit));
    }

    /// The reply to the check that sent `message`, with the decision in its lowest bit.
    __device__ word reply_to(word message) const {
        return (bits_of(__hfma2(halves(message), __hneg2(d_scale), d_sum)) & ~decision_bits) |
               d_decisions;
    }

private:
    __half2 d_scale;
    __half2 d_sum;
    word d_decisions = 0;
};

/// Updates this warp's tiles of a run, from `tile` on, and returns its next tile. A Degree of 0
/// serves any degree, by reading each message twice.
template <uint32_t Degree>
__device__ __forceinline__ uint32_t update_run(const column_state& state, const pass_controls& pass,
                                               column_run run, uint32_t tile) {
    const uint32_t degree = Degree > 0 ? Degree : run.degree;
    const uint32_t lane = threadIdx.x % warp_lanes;
    for (; tile < run.end_tile; tile += blockDim.x / warp_lanes) {
        const uint32_t position = tile * warp_lanes + lane;
        uint2* slots = state.messages + run.first_slot / 2 +
                       (tile - run.first_tile) * degree * warp_lanes + lane;
        const float2 prior = __ldg(state.prior_llrs + position);
        const uint2 gamma = pass.column_gamma != 0 ? state.gammas[position] : uint2{};
        const uint2 marginal = state.marginals[position];
        column_sum first(pass, prior.x, marginal.x, gamma.x);
        column_sum second(pass, prior.y, marginal.y, gamma.y);

        uint2 held[Degree > 0 ? Degree : 1];
#pragma unroll
        for (uint32_t k = 0; k < degree; ++k) {
            const uint2 incoming = held[Degree > 0 ? k : 0] = slots[k * warp_lanes];
            first.add(incoming.x);
            second.add(incoming.y);
        }
        state.marginals[position] = {first.finish(pass, marginal.x, state.marginal_limit),
                                     second.finish(pass, marginal.y, state.marginal_limit)};
#pragma unroll
        for (uint32_t k = 0; k < degree; ++k) {
            const uint2 incoming = Degree > 0 ? held[k] : slots[k * warp_lanes];
            slots[k * warp_lanes] = {first.reply_to(incoming.x), second.reply_to(incoming.y)};
        }
    }
    return tile;
}

/// Calls the version of update_run() for the run's degree, or the general one above degree 6.
template <uint32_t Degree = 6>
__device__ __forceinline__ uint32_t update_any_run(const column_state& state,
                                                   const pass_controls& pass, column_run run,
                                                   uint32_t tile) {
    if constexpr (Degree > 0)
        if (run.degree != Degree)
            return update_any_run<Degree - 1>(state, pass, run, tile);
    return update_run<Degree>(state, pass, run, tile);
}

} // namespace gr::qec::decode::bp
