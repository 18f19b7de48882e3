// Min-sum Relay-BP (Müller et al., arXiv:2506.01779) in single precision, with one shot in each
// thread block's shared memory. A tile is a group of columns, or of checks, that one warp updates
// together.
//
// Layout: it is that of half2/layout.h, with a float in each slot. An edge's slot holds the message
// to its check, and after the check phase the message to its column, so the state is half as large
// as the reference implementation's.
//
// Invariants:
// - Each sum has the terms and the order of the reference implementation's, and this file is built
//   without fused multiply-adds, so the two give the same bits.
// - The bits `unsatisfied` are the syndrome plus the checks of all chosen columns. A column updates
//   them when its decision changes, which is rare, so the test of convergence reads no edge.

#include "decode/bp/single/kernel.h"

#include "decode/bp/legs.h"
#include "gpu/cuda/launch.cuh"

namespace gr::qec::decode::bp {
namespace {

constexpr uint32_t all_lanes = ~0U;

/// One shot's messages and marginals, with the functions that reset, update and test them.
/// Relay-BP's control flow, leg_runner, calls those.
template <bool HasVaryingPriors>
class single_messages {
public:
    static constexpr bool has_ranking = false;

    /// `gammas` is global memory with a word for each position, and another if priors vary.
    __device__ single_messages(thread_block team, const single_view& graph, float* shared_memory,
                               float* gammas, const double* shot_llrs)
        : d_team(team), d_graph(graph), d_slots(shared_memory), d_gammas(gammas),
          d_shot_llrs(shot_llrs) {}

    /// Takes the shot, and returns whether its syndrome has any detection event.
    __device__ bool load_syndrome(const uint8_t* detectors) const {
        const syndrome_map& map = d_graph.problem.syndrome_map;
        const auto bits_of_warp = [&](uint32_t check) {
            return __ballot_sync(all_lanes,
                                 check < map.num_checks && map.syndrome(detectors, check));
        };
        for_each_index(d_team, d_graph.num_check_tiles * warp_lanes, [&](uint32_t index) {
            if (const uint32_t bits = bits_of_warp(d_graph.checks[index]); lane() == 0)
                syndrome()[index / warp_lanes] = bits;
        });
        uint32_t any_bits = 0;
        for_each_index(d_team, d_graph.check_words() * warp_lanes, [&](uint32_t check) {
            const uint32_t bits = bits_of_warp(check);
            if (lane() == 0)
                unsatisfied()[check / warp_lanes] = bits;
            any_bits |= bits;
        });
        return d_team.any(any_bits != 0);
    }

    /// Draws the leg's memory strengths, and resets the messages to the priors.
    __device__ void start_leg(uint32_t member, uint32_t leg) {
        d_has_own_gammas = HasVaryingPriors || leg > 0 || !d_graph.problem.legs.starts_with_gamma0;
        for_each_position([&](const column_run& run, uint32_t position, float* slots) {
            const uint32_t column = d_graph.columns[position];
            float prior = d_graph.prior_llrs[position];
            // An impossible column is treated as in the reference implementation.
            bool is_impossible = false;
            if constexpr (HasVaryingPriors) {
                if (column != absent)
                    prior = static_cast<float>(d_shot_llrs[d_graph.problem.errors[column]]);
                is_impossible = prior == HUGE_VALF;
                prior = fminf(prior, d_graph.limit);
                shot_priors()[position] = is_impossible ? HUGE_VALF : prior;
            }
            if (d_has_own_gammas)
                d_gammas[position] = column != absent && !is_impossible
                                         ? d_graph.problem.gamma(member, leg, column)
                                         : 0;
            if (leg == 0) {
                marginals()[position] = prior;
                if (prior <= 0)
                    flip_checks_of(position);
            }
            for (uint32_t edge = 0; edge < run.degree; ++edge)
                slots[edge * tile_columns] = prior;
        });
        finish_column_phase();
    }

    /// Runs one iteration: it updates all checks, with min-sum's scale `alpha`, and then all
    /// columns.
    __device__ void iterate(float alpha) const {
        for (uint32_t tile = threadIdx.x / warp_lanes; tile < d_graph.num_check_tiles;
             tile += blockDim.x / warp_lanes)
            update_checks(tile, alpha);
        d_team.sync();
        for_each_position([&](const column_run& run, uint32_t position, float* slots) {
            update_column_of_any_degree(run.degree, position, slots);
        });
        finish_column_phase();
    }

    __device__ bool is_satisfied() const {
        uint32_t any_bits = 0;
        for_each_index(d_team, d_graph.check_words(),
                       [&](uint32_t word) { any_bits |= unsatisfied()[word]; });
        return !d_team.any(any_bits != 0);
    }

    template <class Visit>
    __device__ void for_each_marginal(Visit visit) const {
        for_each_index(d_team, d_graph.num_positions, [&](uint32_t position) {
            if (const uint32_t column = d_graph.columns[position]; column != absent)
                visit(column, marginals()[position]);
        });
    }

private:
    __device__ static uint32_t lane() { return threadIdx.x % warp_lanes; }

    /// The shot's prior of each position, which only that position's thread reads and writes.
    __device__ float* shot_priors() const { return d_gammas + d_graph.num_positions; }
    /// The marginal of each position.
    __device__ float* marginals() const { return d_slots + d_graph.num_slots; }
    /// A word for each check tile, in which a check's first lane has its syndrome bit.
    __device__ uint32_t* syndrome() const {
        return reinterpret_cast<uint32_t*>(marginals() + d_graph.num_positions);
    }
    /// A bit for each check, by the check's number.
    __device__ uint32_t* unsatisfied() const { return syndrome() + d_graph.num_check_tiles; }

    __device__ float clipped(float value) const {
        return fmaxf(fminf(value, d_graph.limit), -d_graph.limit);
    }

    /// Calls `body(run, position, slots)` for this thread's positions. The slots of a position's
    /// edges are `tile_columns` apart.
    template <class Body>
    __device__ void for_each_position(Body body) const {
        const column_run* next_run = d_graph.runs;
        column_run run{};
        for (uint32_t position = threadIdx.x; position < d_graph.num_positions;
             position += blockDim.x) {
            const uint32_t tile = position / tile_columns;
            while (tile >= run.end_tile)
                run = *next_run++;
            body(run, position,
                 d_slots + run.first_slot + (tile - run.first_tile) * run.degree * tile_columns +
                     position % tile_columns);
        }
    }

    /// Restores the padding slots, which the check phase overwrites, and waits for all columns.
    __device__ void finish_column_phase() const {
        for_each_index(d_team, d_graph.num_slots - d_graph.first_padding_slot, [&](uint32_t index) {
            d_slots[d_graph.first_padding_slot + index] = d_graph.limit;
        });
        d_team.sync();
    }

    /// Notes that the decision at that position has changed.
    __device__ void flip_checks_of(uint32_t position) const {
        const uint32_t column = d_graph.columns[position];
        if (column == absent)
            return;
        const util::csr_view checks = d_graph.checks_of;
#pragma unroll 1
        for (uint32_t at = checks.begin(column); at < checks.end(column); ++at)
            atomicXor(&unsatisfied()[checks.entries[at] / 32], 1U << checks.entries[at] % 32);
    }

    /// Replaces the messages to a tile's checks by those from them. A whole warp calls it.
    __device__ void update_checks(uint32_t index, float alpha) const {
        const check_tile tile = d_graph.check_tiles[index];
        const uint32_t* table = d_graph.check_slots + tile.first_step / 2 * warp_lanes + lane();
        uint32_t slot_pairs[max_steps / 2];
#pragma unroll
        for (uint32_t pair = 0; pair < max_steps / 2; ++pair)
            slot_pairs[pair] = 2 * pair < tile.num_steps ? __ldg(table + pair * warp_lanes) : 0;
        // Calls `visit` with this lane's slots, `step_multiple` at a time so that their loads
        // overlap.
        const auto for_each_group = [&](auto visit) {
#pragma unroll
            for (uint32_t first = 0; first < max_steps; first += step_multiple) {
                if (first >= tile.num_steps)
                    break;
                float* slots[step_multiple];
                float messages[step_multiple];
#pragma unroll
                for (uint32_t step = 0; step < step_multiple; ++step) {
                    const uint32_t pair = slot_pairs[(first + step) / 2];
                    slots[step] = d_slots + (step % 2 == 0 ? pair & 0xffff : pair >> 16);
                    messages[step] = *slots[step];
                }
#pragma unroll
                for (uint32_t step = 0; step < step_multiple; ++step)
                    visit(messages[step], *slots[step]);
            }
        };

        // These are the two smallest magnitudes, and the product of the signs.
        float min1 = d_graph.limit;
        float min2 = d_graph.limit;
        bool is_negative = (syndrome()[index] >> lane() & 1) != 0;
        for_each_group([&](float message, float& /*slot*/) {
            is_negative ^= message < 0;
            min2 = fminf(min2, fmaxf(min1, fabsf(message)));
            min1 = fminf(min1, fabsf(message));
        });
        for (uint32_t distance = 1; distance < tile.lanes_per_check; distance *= 2) {
            const float other1 = __shfl_xor_sync(all_lanes, min1, distance);
            min2 =
                fminf(fminf(min2, __shfl_xor_sync(all_lanes, min2, distance)), fmaxf(min1, other1));
            min1 = fminf(min1, other1);
            is_negative ^= __shfl_xor_sync(all_lanes, is_negative ? 1 : 0, distance) != 0;
        }
        const float scale = is_negative ? -alpha : alpha;
        const float scaled1 = scale * min1;
        const float scaled2 = scale * min2;
        for_each_group([&](float message, float& slot) {
            const float others = fabsf(message) == min1 ? scaled2 : scaled1;
            slot = message < 0 ? -others : others;
        });
    }

    /// Computes a column's marginal, and replaces the messages from its checks by those to them.
    template <uint32_t Degree>
    __device__ void update_column(uint32_t position, float* slots) const {
        const float gamma = d_has_own_gammas ? d_gammas[position] : d_graph.problem.legs.gamma0;
        const float old_marginal = marginals()[position];
        const float prior =
            HasVaryingPriors ? shot_priors()[position] : __ldg(d_graph.prior_llrs + position);
        float sum = (1 - gamma) * prior + gamma * old_marginal;
        float incoming[Degree];
        float prefixes[Degree];
#pragma unroll
        for (uint32_t edge = 0; edge < Degree; ++edge) {
            incoming[edge] = slots[edge * tile_columns];
            prefixes[edge] = sum;
            sum += incoming[edge];
        }
        marginals()[position] = clipped(sum);
        if ((sum <= 0) != (old_marginal <= 0))
            flip_checks_of(position);
        sum = 0;
#pragma unroll
        for (uint32_t left = Degree; left > 0; --left) {
            slots[(left - 1) * tile_columns] = clipped(prefixes[left - 1] + sum);
            sum += incoming[left - 1];
        }
    }

    template <uint32_t Degree = 1>
    __device__ void update_column_of_any_degree(uint32_t degree, uint32_t position,
                                                float* slots) const {
        if constexpr (Degree < max_single_degree)
            if (degree != Degree)
                return update_column_of_any_degree<Degree + 1>(degree, position, slots);
        update_column<Degree>(position, slots);
    }

    thread_block d_team;
    const single_view& d_graph;
    float* d_slots;
    /// Each position's memory strength, unless the leg has one for all.
    float* d_gammas;
    const double* d_shot_llrs;
    bool d_has_own_gammas = false;
};

/// Decodes a batch in single precision. Each thread block takes one shot at a time, and keeps its
/// messages in shared memory.
template <bool HasVaryingPriors>
__global__ __launch_bounds__(max_single_warps* warp_lanes) void single_kernel(
    const __grid_constant__ single_view graph, const __grid_constant__ grid config,
    const __grid_constant__ batch shots) {
    extern __shared__ float single_state[];
    __shared__ unsigned long long total;
    const thread_block team{&total};
    auto* gammas = reinterpret_cast<float*>(config.scratch + blockIdx.x * config.scratch_words);
    claim_and_decode_shots(team, config, shots, [&](uint32_t shot) {
        const double* llrs = llrs_of_shot<HasVaryingPriors>(shots, shot);
        const single_messages<HasVaryingPriors> messages(team, graph, single_state, gammas, llrs);
        return leg_runner(team, messages, graph.problem, shots, shot, llrs).decode();
    });
}

auto* kernel_for(const single_view& graph) {
    return graph.has_varying_priors ? single_kernel<true> : single_kernel<false>;
}

} // namespace

void launch_single(gpu::queue& queue, const single_view& graph, const grid& config,
                   const batch& shots) {
    kernel_for(
        graph)<<<config.num_blocks, config.num_threads, config.shared_bytes, queue.stream()>>>(
        graph, config, shots);
    gpu::check(cudaGetLastError(), "launching BP");
}

size_t load_single(gpu::device& device, const single_view& graph, const grid& config) {
    return gpu::load_kernel(device, kernel_for(graph), config.num_threads, config.shared_bytes);
}

} // namespace gr::qec::decode::bp
