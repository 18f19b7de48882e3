#pragma once

#include "decode/bp/ensemble.h"
#include "decode/common/grid.h"
#include "decode/bp/half2/layout.h"
#include "decode/bp/jit/arguments.h"

namespace gr::qec::decode::bp {

/// 512 threads can have 128 registers each, which hold the visits of two check tiles.
inline constexpr uint32_t most_packed_warps = 16;
inline constexpr uint32_t resident_tiles = 2;

struct packed_view {
    problem_view problem;

    const column_run* runs;
    uint32_t num_runs;
    const uint32_t* columns;
    const float* priors; ///< For each place
    uint32_t num_places;

    const check_tile* check_tiles;
    uint32_t num_check_tiles;
    /// For each lane of each check tile, as syndrome_map::sources, or `absent`.
    const uint32_t* sources;
    /// On chip, a word holds a lane's slots for two steps; otherwise one.
    const uint32_t* visits;

    uint32_t first_padding_slot;
    uint32_t num_slots;
    /// Whether a block's state is in shared memory, or in its scratch after the memory strengths.
    bool is_on_chip;

    float message_limit;
    float marginal_limit;

    /// Messages, marginals and syndrome.
    QEC_HOST_DEVICE size_t state_words() const {
        return size_t{num_slots} + num_places + size_t{num_check_tiles} * warp_lanes;
    }

    /// For one shot. A block gathers two predictions in shared memory, after any state.
    QEC_HOST_DEVICE uint32_t prediction_words() const {
        return util::ceil_div(problem.frame.observable_bytes, 4U);
    }
};

struct packed_core;
#ifdef __CUDACC__
/// In packed_decoder.cuh.
__device__ inline void decode_packed(const packed_core& core, const batch& one_shot);
__device__ inline const uint32_t* hand_over_packed(const packed_core& core);
#endif

struct packed_core {
    static constexpr unsigned num_threads = most_packed_warps * warp_lanes;
    packed_view graph;
    grid shape;
    race chains;
    /// Leads to a resident fitted kernel, which gives the same answers sooner. May be null.
    jit::doorway* entrance;

    size_t shared_bytes() const { return shape.shared_bytes; }

    QEC_HOST_DEVICE const uint32_t* hand_over() const {
#ifdef __CUDA_ARCH__
        return hand_over_packed(*this);
#else
        return nullptr;
#endif
    }

    QEC_HOST_DEVICE void operator()([[maybe_unused]] const batch& one_shot,
                                    gpu::team /*block*/) const {
#ifdef __CUDA_ARCH__
        decode_packed(*this, one_shot);
#else
        throw std::logic_error("half precision needs a GPU");
#endif
    }
};

void launch_packed(gpu::queue& queue, const packed_view& graph, const grid& shape,
                   const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_packed(gpu::device& device, const packed_view& graph, const grid& shape);

} // namespace gr::qec::decode::bp
