#pragma once

// The two ways into the half2 implementation of Relay-BP, which has two half-precision shots in
// each word: a GPU kernel for batches, and a device decoder for single shots. A slot is the word
// that holds an edge's message, and a position is a column's index in the layout's order. A tile is
// a group of columns, or of checks, that one warp updates together.

#include "decode/bp/ensemble.h"
#include "decode/bp/half2/layout.h"
#include "decode/bp/jit/arguments.h"
#include "decode/common/grid.h"

namespace gr::qec::decode::bp {

/// A block of 512 threads can have 128 registers for each thread.
inline constexpr uint32_t max_half2_warps = 16;
/// Those registers hold the slot numbers of this many check tiles.
inline constexpr uint32_t register_tiles = 2;

/// A BP problem and the layout of its messages, in the GPU's memory.
struct half2_view {
    problem_view problem;

    /// The runs of column tiles that have one degree.
    const column_run* runs;
    uint32_t num_runs;
    /// The column at each position, or `absent`.
    const uint32_t* columns;
    /// The prior log-likelihood ratio at each position.
    const float* prior_llrs;
    uint32_t num_positions;

    const check_tile* check_tiles;
    uint32_t num_check_tiles;
    /// For each lane of each check tile, its detector as in syndrome_map::sources, or `absent`.
    const uint32_t* sources;
    /// The slot of each lane in each step. If `is_in_shared_memory`, a word holds those of two
    /// steps.
    const uint32_t* check_slots;

    /// The slots from this one on belong to no edge, and fill the lanes' spare steps.
    uint32_t first_padding_slot;
    uint32_t num_slots;
    /// Whether a block's state is in shared memory, or in its scratch after the memory strengths.
    bool is_in_shared_memory;

    /// The magnitudes at which messages and marginals are clipped.
    float message_limit;
    float marginal_limit;

    /// The size of a block's state: its messages, marginals and syndrome.
    QEC_HOST_DEVICE size_t state_words() const {
        return size_t{num_slots} + num_positions + size_t{num_check_tiles} * warp_lanes;
    }

    /// The size of one shot's observables. A block gathers two predictions in shared memory, after
    /// any state.
    QEC_HOST_DEVICE uint32_t prediction_words() const {
        return util::ceil_div(problem.syndrome_map.observable_bytes, 4U);
    }
};

struct half2_device_decoder;
#ifdef __CUDACC__
/// These two are the GPU code of half2_device_decoder, below: one decodes a shot, and the other is
/// its hand_over(). They are defined in half2/decoder.cuh, which a kernel that calls them must
/// include.
__device__ inline void decode_half2(const half2_device_decoder& decoder, const batch& one_shot);
__device__ inline const uint32_t* hand_over_half2(const half2_device_decoder& decoder);
#endif

/// The half2 implementation as a device decoder, which is a function that a whole thread block
/// calls for one shot. It throws std::logic_error on the host.
struct half2_device_decoder {
    static constexpr unsigned num_threads = max_half2_warps * warp_lanes;
    half2_view graph;
    /// Gives the block's scratch memory and the size of its shared memory.
    grid shape;
    ensemble members;
    /// The mailboxes of a persistent JIT kernel, which gives the same answers sooner. It may be
    /// null.
    jit::cluster_mailboxes* mailboxes;

    size_t shared_bytes() const { return shape.shared_bytes; }

    /// Tries to pass the shot to that kernel. One thread calls it. Returns a word that is odd until
    /// the outputs are there, or null if the caller's block must decode the shot.
    QEC_HOST_DEVICE const uint32_t* hand_over() const {
#ifdef __CUDA_ARCH__
        return hand_over_half2(*this);
#else
        return nullptr;
#endif
    }

    QEC_HOST_DEVICE void operator()([[maybe_unused]] const batch& one_shot,
                                    gpu::team /*block*/) const {
#ifdef __CUDA_ARCH__
        decode_half2(*this, one_shot);
#else
        throw std::logic_error("half precision needs a GPU");
#endif
    }
};

/// Enqueues the batch kernel, whose blocks decode two shots at a time until none is left.
void launch_half2(gpu::queue& queue, const half2_view& graph, const grid& shape,
                  const batch& shots);

/// Loads the kernel, and returns how many of these blocks a multiprocessor holds.
size_t load_half2(gpu::device& device, const half2_view& graph, const grid& shape);

} // namespace gr::qec::decode::bp
