#pragma once

// The half2 implementation of Relay-BP (Müller et al., arXiv:2506.01779): min-sum in half precision
// on a GPU, where a thread block decodes two shots at once. Each half2 lane of a word has its own
// shot and leg, and takes a new shot as soon as it is done. A tile is a group of columns, or of
// checks, that one warp updates together.
//
// The block runs in passes. A pass is a check phase, a decision for each half2 lane, and a column
// phase. The check phase also tests whether the last column phase converged.
//
// Layout: the state is a word for each edge's message (see layout.h), for each column's marginal,
// and for each lane of a check tile's syndrome. It is in shared memory if it fits, and otherwise in
// global scratch memory. The memory strengths are always in scratch memory.
//
// Invariants:
// - Messages are updated in place. They go to the checks before the check phase, and to the columns
//   after it.
// - The lowest bit of a message to a check is its column's hard decision.
// - Before a check phase, padding slots hold the message limit, which changes no minimum or parity.
// - All threads make the same decisions, so all reach the same barriers.
// - Neither shot's arithmetic depends on the other's.

#include "decode/bp/half2/checks.cuh"
#include "decode/bp/half2/columns.cuh"

#include <type_traits>

namespace gr::qec::decode::bp {

/// How far the shot in one half2 lane has come. Every thread holds a copy.
struct progress {
    /// The shot's index. It is `absent` before the first shot, and beyond the batch after the last.
    uint32_t shot = absent;
    uint32_t leg = 0;
    /// The iterations of this leg, and of the legs before it.
    uint32_t iteration = 0;
    uint32_t earlier_iterations = 0;
    /// The number of legs that have found a solution.
    uint32_t num_converged = 0;
};

/// What the end of a leg leaves to do after the column phase, which hides its latency.
struct deferred_work {
    /// Whether the leg's decision is a candidate for the shot's answer.
    bool has_candidate = false;
    /// Whether no earlier leg converged, so that the candidate is kept whatever it weighs.
    bool is_first_candidate = false;
    /// Whether the shot is over, with the `status` and `iterations` below.
    bool is_finished = false;
    /// Whether the half2 lane starts a new shot.
    bool takes_shot = false;
    shot_status status = shot_status::solved;
    uint32_t shot = 0;
    uint32_t iterations = 0;
};

/// A block's variables in shared memory, with an entry for each half2 lane.
struct block_variables {
    /// The weights of the latest candidate and of the best so far, in units of `weight_unit`.
    unsigned long long candidate_weight[2];
    int64_t best_weight[2];
    /// The next shot is taken from the work counter in advance, so that no thread waits for it.
    uint32_t next_shot[2];
};

/// One thread's view of a block that decodes shots until none is left. `InSharedMemory` says
/// whether the state is in shared memory.
template <bool InSharedMemory>
class half2_decoder {
    using check_slots = std::conditional_t<InSharedMemory, shared_check_slots, global_check_slots>;
    /// The number of check tiles whose slot numbers a warp keeps in registers.
    static constexpr int num_register_tiles = InSharedMemory ? register_tiles : 0;

public:
    /// `next_shot` is the work counter that all blocks share. `scratch` and `shared_memory` are
    /// this block's global and dynamic shared memory.
    __device__ __forceinline__ half2_decoder(const half2_view& graph, const batch& shots,
                                             uint32_t& next_shot, word* scratch,
                                             word* shared_memory, block_variables& shared)
        : d_graph(graph), d_problem(graph.problem), d_shots(shots), d_next_shot(next_shot),
          d_shared(shared), d_gammas(scratch),
          d_messages(InSharedMemory ? shared_memory : d_gammas + graph.num_positions),
          d_predictions(shared_memory + (InSharedMemory ? graph.state_words() : 0)) {
#pragma unroll
        for (int index = 0; index < num_register_tiles; ++index) {
            const uint32_t tile = warp() + index * num_warps();
            d_tiles[index] = tile < graph.num_check_tiles ? graph.check_tiles[tile] : check_tile{};
            d_check_slots[index].load(graph, d_tiles[index], lane());
        }
        for (size_t at = threadIdx.x; at < graph.state_words(); at += blockDim.x)
            d_messages[at] = 0;
        for (uint32_t at = threadIdx.x; at < 2 * graph.prediction_words(); at += blockDim.x)
            d_predictions[at] = 0;
        if (threadIdx.x < 2) {
            shared.candidate_weight[threadIdx.x] = 0;
            shared.next_shot[threadIdx.x] = shot_to_do(shots, atomicAdd(&d_next_shot, 1));
        }
        __syncthreads();
    }

    /// Decodes until the batch is done or its stop flag is raised. All threads of the block call
    /// it.
    __device__ __forceinline__ void run() {
        progress half_lanes[2];
        for (uint32_t until_check = d_problem.iterations_per_stop_check;;) {
            const word parity = check_phase();
            const bool is_unsatisfied[2] = {__syncthreads_or(parity & 0x1) != 0,
                                            __syncthreads_or(parity & 0x1'0000) != 0};
            pass_controls pass;
            deferred_work next[2];
#pragma unroll
            for (int half_lane = 0; half_lane < 2; ++half_lane)
                decide(half_lane, half_lanes[half_lane], !is_unsatisfied[half_lane], pass,
                       next[half_lane]);
            if ((next[0].has_candidate | next[0].takes_shot | next[1].has_candidate |
                 next[1].takes_shot) == 0) {
                column_phase(pass);
                __syncthreads();
            } else if (!column_phase_after_leg(pass, half_lanes, next)) {
                break;
            }
            if (--until_check == 0) {
                until_check = d_problem.iterations_per_stop_check;
                if (__syncthreads_or(threadIdx.x == 0 && d_shots.stop.raised()))
                    break;
            }
        }
        __syncthreads();
    }

private:
    __device__ static uint32_t lane() { return threadIdx.x % warp_lanes; }
    __device__ static uint32_t warp() { return threadIdx.x / warp_lanes; }
    __device__ static uint32_t num_warps() { return blockDim.x / warp_lanes; }

    __device__ word* marginals() const { return d_messages + d_graph.num_slots; }
    __device__ word* syndrome() const { return marginals() + d_graph.num_positions; }
    __device__ const uint8_t* detectors(uint32_t shot) const {
        return d_shots.detectors + size_t{shot} * d_problem.syndrome_map.detector_bytes;
    }
    __device__ bool is_out_of_shots(const progress& half_lane) const {
        return half_lane.shot >= d_shots.num_shots && half_lane.shot != absent;
    }

    /// Updates this warp's check tiles. A decision bit of the result is set if one of this thread's
    /// checks is unsatisfied in that half2 lane.
    __device__ __forceinline__ word check_phase() const {
        const word limit = broadcast(d_graph.message_limit) & ~decision_bits;
        word parity = 0;
        uint32_t tile = warp();
#pragma unroll
        for (int index = 0; index < num_register_tiles; ++index, tile += num_warps())
            if (tile < d_graph.num_check_tiles)
                parity |= update_tile(d_messages, d_check_slots[index], d_tiles[index],
                                      syndrome()[tile * warp_lanes + lane()], limit);
        for (; tile < d_graph.num_check_tiles; tile += num_warps()) {
            const check_tile shape = d_graph.check_tiles[tile];
            check_slots streamed;
            streamed.load(d_graph, shape, lane());
            parity |= update_tile(d_messages, streamed, shape,
                                  syndrome()[tile * warp_lanes + lane()], limit);
        }
        return parity;
    }

    /// Updates this warp's column tiles, and refills the padding slots.
    __device__ __forceinline__ void column_phase(const pass_controls& pass) const {
        const column_state state{
            reinterpret_cast<uint2*>(d_messages), reinterpret_cast<uint2*>(marginals()),
            reinterpret_cast<const uint2*>(d_gammas),
            reinterpret_cast<const float2*>(d_graph.prior_llrs), broadcast(d_graph.marginal_limit)};
        uint32_t tile = warp();
        for (uint32_t run = 0; run < d_graph.num_runs; ++run)
            tile = update_any_run(state, pass, d_graph.runs[run], tile);
        const word neutral = broadcast(d_graph.message_limit) & ~decision_bits;
        for (uint32_t pair = d_graph.first_padding_slot / 2 + threadIdx.x;
             pair < d_graph.num_slots / 2; pair += blockDim.x)
            state.messages[pair] = {neutral, neutral};
    }

    /// Moves one half2 lane on to its next iteration, leg or shot, given whether its last decisions
    /// satisfy the syndrome. It sets that lane's share of `pass`.
    __device__ __forceinline__ void decide(int half_lane, progress& now, bool is_satisfied,
                                           pass_controls& pass, deferred_work& next) const {
        if (is_out_of_shots(now))
            return;
        const schedule& legs = d_problem.legs;
        if (now.shot != absent) {
            if (!is_satisfied && now.iteration < legs.iterations_of(now.leg)) {
                pass.scale |= broadcast(d_problem.alpha(now.iteration++)) & half_of(half_lane);
                pass.gamma |= broadcast(legs.gamma0) & half_of(half_lane);
                pass.column_gamma |= now.leg > 0 ? half_of(half_lane) : 0;
                pass.decisions |= decision_bits & half_of(half_lane);
                return;
            }
            end_leg(half_lane, now, is_satisfied, next);
            if (!next.is_finished) {
                now = {now.shot, now.leg + 1, 0, next.iterations, now.num_converged};
                draw_gammas(half_lane, now.leg);
                pass.carried |= half_of(half_lane);
                return;
            }
        }
        now = {d_shared.next_shot[half_lane]};
        next.takes_shot = true;
    }

    /// Fills in `next` for a leg that has ended, and gathers its candidate if it has one.
    __device__ __forceinline__ void end_leg(int half_lane, progress& now, bool is_satisfied,
                                            deferred_work& next) const {
        // Before any iteration nothing is chosen, so only an empty syndrome is satisfied.
        const bool is_empty = now.iteration == 0;
        const bool is_unexplained = !is_satisfied && now.leg == 0 &&
                                    __syncthreads_or(d_problem.syndrome_map.breaks_a_rule(
                                        detectors(now.shot), threadIdx.x, blockDim.x));
        // The first leg's last decision stands until some leg converges.
        next.has_candidate = is_satisfied || now.leg == 0;
        next.is_first_candidate = now.num_converged == 0;
        now.num_converged += is_satisfied ? 1 : 0;
        next.is_finished = is_empty || is_unexplained ||
                           now.num_converged >= d_problem.legs.solutions_needed_after(now.leg);
        next.status = is_unexplained           ? shot_status::unexplained
                      : now.num_converged == 0 ? shot_status::gave_up
                                               : shot_status::solved;
        next.shot = now.shot;
        next.iterations = now.earlier_iterations + now.iteration;
        if (next.has_candidate && !is_empty && !is_unexplained)
            gather_candidate(half_lane, d_shots.weight != nullptr || !next.is_first_candidate ||
                                            !next.is_finished);
        if (next.is_finished && wants_marginals(d_shots, next.status))
            write_marginals(half_lane, now.shot);
    }

    /// Copies the marginals of the shot in that half2 lane to the batch. A thread reads only the
    /// marginals that it updates, so no barrier is needed before the column phase.
    __device__ __forceinline__ void write_marginals(int half_lane, uint32_t shot) const {
        const __half* values = reinterpret_cast<const __half*>(marginals()) + half_lane;
#pragma unroll 1
        for (uint32_t pair = threadIdx.x; pair < d_graph.num_positions / 2; pair += blockDim.x)
#pragma unroll 1
            for (uint32_t position = 2 * pair; position < 2 * pair + 2; ++position)
                if (const uint32_t column = d_graph.columns[position]; column != absent)
                    d_shots.marginals[d_problem.marginal_index(shot, column)] =
                        __half2float(values[size_t{2} * position]);
    }

    /// Sums the chosen columns' weights and observables. A thread reads only the marginals that it
    /// updates, so no barrier is needed before the column phase.
    __device__ __forceinline__ void gather_candidate(int half_lane, bool with_weight) const {
        const uint2* pairs = reinterpret_cast<const uint2*>(marginals());
        const uint32_t num_pairs = d_graph.num_positions / 2;
        constexpr uint32_t pairs_per_mask = 16;
        for (uint32_t first = threadIdx.x; first < num_pairs;
             first += pairs_per_mask * blockDim.x) {
            // Bit k is pair k's first column, and bit 16 + k its second.
            uint32_t chosen = 0;
#pragma unroll 4
            for (uint32_t k = 0; k < pairs_per_mask && first + k * blockDim.x < num_pairs; ++k) {
                const uint2 pair = pairs[first + k * blockDim.x];
                const word both = __byte_perm(pair.x, pair.y, half_lane == 0 ? 0x5410 : 0x7632);
                chosen |= __hle2_mask(halves(both), halves(0)) & (decision_bits << k);
            }
            for (; chosen != 0; chosen &= chosen - 1) {
                const uint32_t bit = __ffs(chosen) - 1;
                add_to_candidate(half_lane, 2 * (first + bit % 16 * blockDim.x) + bit / 16,
                                 with_weight);
            }
        }
    }

    /// Adds the column at that position to the half2 lane's candidate.
    __device__ __forceinline__ void add_to_candidate(int half_lane, uint32_t position,
                                                     bool with_weight) const {
        const uint32_t column = d_graph.columns[position];
        if (column == absent)
            return;
        if (with_weight)
            atomicAdd(&d_shared.candidate_weight[half_lane], d_problem.weights[column]);
        const util::csr_view flips = d_problem.observables;
        for (uint32_t at = flips.begin(column); at < flips.end(column); ++at)
            atomicXor(
                &d_predictions[half_lane * d_graph.prediction_words() + flips.entries[at] / 32],
                1U << (flips.entries[at] % 32));
    }

    /// Stores a leg's memory strengths for that half2 lane. A thread writes those that it will
    /// read.
    __device__ __forceinline__ void draw_gammas(int half_lane, uint32_t leg) const {
        __half* gammas = reinterpret_cast<__half*>(d_gammas) + half_lane;
        for (uint32_t pair = threadIdx.x; pair < d_graph.num_positions / 2; pair += blockDim.x)
#pragma unroll 1
            for (uint32_t position = 2 * pair; position < 2 * pair + 2; ++position)
                if (const uint32_t column = d_graph.columns[position]; column != absent)
                    gammas[size_t{2} * position] =
                        __float2half_rn(d_problem.gamma(d_shots.chain, leg, column));
    }

    /// The column phase of a pass in which a leg has ended. Returns false once the batch is done.
    __device__ __forceinline__ bool column_phase_after_leg(const pass_controls& pass,
                                                           const progress (&half_lanes)[2],
                                                           const deferred_work (&next)[2]) const {
        const bool takes_from_counter =
            threadIdx.x < 2 && (threadIdx.x == 0 ? next[0] : next[1]).takes_shot;
        const uint32_t work_index = takes_from_counter ? atomicAdd(&d_next_shot, 1) : 0;
#pragma unroll
        for (int half_lane = 0; half_lane < 2; ++half_lane)
            if (next[half_lane].takes_shot && !is_out_of_shots(half_lanes[half_lane]))
                prefetch(half_lanes[half_lane].shot);
        column_phase(pass);
#pragma unroll
        for (int half_lane = 0; half_lane < 2; ++half_lane)
            if (next[half_lane].takes_shot && !is_out_of_shots(half_lanes[half_lane]))
                load_syndrome(half_lane, half_lanes[half_lane].shot);
        __syncthreads();

        if (takes_from_counter)
            d_shared.next_shot[threadIdx.x] = shot_to_do(d_shots, work_index);
#pragma unroll
        for (int half_lane = 0; half_lane < 2; ++half_lane)
            if (warp() == num_warps() - 1)
                commit(half_lane, next[half_lane]);
        return !is_out_of_shots(half_lanes[0]) || !is_out_of_shots(half_lanes[1]);
    }

    /// Starts to load a shot's detectors into the L1 cache.
    __device__ __forceinline__ void prefetch(uint32_t shot) const {
        constexpr uint32_t sector = 32;
        const uint32_t last = d_problem.syndrome_map.detector_bytes - 1;
        if (threadIdx.x * sector < last + sector)
            asm volatile("prefetch.global.L1 [%0];" ::"l"(detectors(shot) +
                                                          min(threadIdx.x * sector, last)));
    }

    /// Puts a shot's syndrome into that half2 lane. Each thread writes the words that it reads in
    /// the check phase.
    __device__ __forceinline__ void load_syndrome(int half_lane, uint32_t shot) const {
        constexpr uint16_t defect_bits = (sign_bits | decision_bits) & 0xffff;
        auto* half_lanes = reinterpret_cast<uint16_t*>(syndrome()) + half_lane;
#pragma unroll 2
        for (uint32_t at = threadIdx.x; at < d_graph.num_check_tiles * warp_lanes; at += blockDim.x)
            if (const uint32_t source = __ldg(d_graph.sources + at); source != absent)
                half_lanes[size_t{2} * at] =
                    syndrome_map::bit_from(detectors(shot), source) ? defect_bits : 0;
    }

    /// Keeps the candidate if it is the lightest so far, and reports a finished shot. One warp
    /// calls it.
    __device__ __forceinline__ void commit(int half_lane, const deferred_work& next) const {
        if (next.has_candidate) {
            const auto weight = static_cast<int64_t>(d_shared.candidate_weight[half_lane]);
            const bool is_best =
                next.is_first_candidate || weight < d_shared.best_weight[half_lane];
            const syndrome_map& map = d_problem.syndrome_map;
            auto* flips =
                reinterpret_cast<uint8_t*>(d_predictions + half_lane * d_graph.prediction_words());
            for (uint32_t byte = lane(); byte < map.observable_bytes; byte += warp_lanes) {
                if (is_best && d_shots.observables != nullptr)
                    d_shots.observables[size_t{next.shot} * map.observable_bytes + byte] =
                        flips[byte] ^ map.deterministic_observables[byte];
                flips[byte] = 0;
            }
            __syncwarp();
            if (lane() == 0) {
                d_shared.candidate_weight[half_lane] = 0;
                if (is_best)
                    d_shared.best_weight[half_lane] = weight;
            }
        }
        if (next.is_finished && lane() == 0)
            write_result(d_shots, next.shot, next.status,
                         static_cast<double>(d_shared.best_weight[half_lane]) * weight_unit,
                         next.iterations);
    }

    const half2_view& d_graph;
    const problem_view& d_problem;
    const batch& d_shots;
    uint32_t& d_next_shot;
    block_variables& d_shared;

    word* d_gammas;
    word* d_messages;
    /// For each half2 lane, the observables that its candidate flips.
    word* d_predictions;

    /// The check tiles that this warp keeps in registers, and this lane's slots in them.
    check_tile d_tiles[register_tiles];
    check_slots d_check_slots[register_tiles];
};

/// Decodes a single shot with one ensemble member, for the device decoder.
template <bool InSharedMemory>
__device__ __noinline__ void decode_one(const half2_device_decoder& decoder,
                                        const batch& one_shot) {
    extern __shared__ __align__(16) word shared_memory[];
    // With these in static shared memory, the compiler knows that no message is stored over them.
    __shared__ half2_view graph;
    __shared__ block_variables shared;
    __shared__ uint32_t next_shot;
    for (uint32_t at = threadIdx.x; at < sizeof(graph) / sizeof(word); at += blockDim.x)
        reinterpret_cast<word*>(&graph)[at] = reinterpret_cast<const word*>(&decoder.graph)[at];
    if (threadIdx.x == 0)
        next_shot = 0;
    __syncthreads();
    half2_decoder<InSharedMemory>(graph, one_shot, next_shot, decoder.shape.scratch, shared_memory,
                                  shared)
        .run();
}

/// Posts the shot to a cluster of the persistent JIT kernel. Returns false if that kernel is
/// between two time slices, because waiting for the next could deadlock.
__device__ inline bool try_post_shot(word& mailbox) {
    cuda::atomic_ref<word, cuda::thread_scope_device> shared(mailbox);
    return (shared.fetch_or(jit::mailbox_busy, cuda::memory_order_release) & jit::mailbox_open) !=
           0;
}

/// Posts the shot to the persistent JIT kernel, if there is one and the ensemble has one member.
/// Returns its mailbox, which is odd until the outputs are there, or null if it did not take the
/// shot.
__device__ inline const uint32_t* hand_over_half2(const half2_device_decoder& decoder) {
    word* const mailbox = decoder.mailboxes != nullptr && decoder.members.num_members == 1
                              ? decoder.mailboxes->words
                              : nullptr;
    return mailbox != nullptr && try_post_shot(*mailbox) ? mailbox : nullptr;
}

/// Has the persistent JIT kernel decode the shot, with two ensemble members in each cluster, and
/// picks the winner. Returns false if some cluster did not take the shot. One thread calls it.
__device__ inline bool decode_ensemble_on_clusters(const half2_device_decoder& decoder,
                                                   const batch& one_shot) {
    using namespace gpu::detail;
    jit::cluster_mailboxes& mailboxes = *decoder.mailboxes;
    const uint32_t num_clusters = util::ceil_div(decoder.members.num_members, 2U);
    decoder.members.prepare(one_shot);
    mailboxes.fewest_iterations = jit::nothing;
    uint32_t num_started = 0;
    while (num_started < num_clusters && try_post_shot(mailboxes.words[num_started]))
        ++num_started;
    for (uint32_t index = 0; index < num_started; ++index)
        while ((acquire<scope::device>(mailboxes.words[index]) & jit::mailbox_busy) != 0) {
        }
    if (num_started == num_clusters)
        decoder.members.pick_winner(one_shot, decoder.members.num_members);
    return num_started == num_clusters;
}

/// The body of the device decoder. It gives an ensemble to the persistent JIT kernel if it can, and
/// otherwise decodes in this block.
__device__ inline void decode_half2(const half2_device_decoder& decoder, const batch& one_shot) {
    const gpu::team block = gpu::detail::whole_block();
    if (block.sync(block.rank == 0 && decoder.mailboxes != nullptr &&
                   decoder.members.num_members > 1 &&
                   decode_ensemble_on_clusters(decoder, one_shot)))
        return;
    decoder.members.run(one_shot, block, [&](const batch& member_batch) {
        decoder.graph.is_in_shared_memory ? decode_one<true>(decoder, member_batch)
                                          : decode_one<false>(decoder, member_batch);
    });
}

} // namespace gr::qec::decode::bp
