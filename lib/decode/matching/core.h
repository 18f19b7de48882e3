#pragma once

#include "decode/api/results.h"
#include "decode/common/syndrome_map.h"
#include "decode/matching/blossom.h"
#include "decode/matching/desks.h"

namespace gr::qec::decode::matching {

/// From a shot's bits to its outputs.
struct shot_decoder {
    syndrome_map frame;
    /// A bit for each detector that flips for certain, in whole words.
    const uint32_t* certain_detectors;
    /// For each detector.
    const uint32_t* nodes;
    paths_view paths;
    /// Integer weights for each unit of ln((1 - p) / p).
    double scale;
    uint32_t most_fired;
    desks_view overflow;

    QEC_HOST_DEVICE size_t scratch_bytes() const {
        return forest::bytes_for(most_fired) + util::round_up(frame.observable_bytes, 4U);
    }

    template <class Lanes>
    QEC_HOST_DEVICE void decode(const batch& shots, size_t shot, uint8_t* scratch) const {
        auto* vertices = reinterpret_cast<vertex*>(scratch);
        const forest room{vertices, reinterpret_cast<region*>(vertices + most_fired)};
        uint8_t* prediction = scratch + forest::bytes_for(most_fired);
        const uint8_t* detectors = shots.detectors + shot * frame.detector_bytes;
        for (uint32_t byte = Lanes::rank(); byte < frame.observable_bytes; byte += Lanes::size)
            prediction[byte] = frame.certain_observables[byte];

        double weight = 0;
        const bool is_solvable =
            Lanes::ballot(frame.breaks_a_rule(detectors, Lanes::rank(), Lanes::size)) == 0;
        if (is_solvable) {
            const uint32_t count = gather<Lanes>(detectors, vertices);
            if (count <= most_fired)
                blossom_solver<Lanes>(paths, room, count).solve();
            if (count > most_fired || !trace<Lanes>(room, count, prediction, weight))
                return overflow.decode<Lanes>(shots, shot);
        }
        Lanes::sync();
        for (uint32_t byte = Lanes::rank();
             shots.observables != nullptr && byte < frame.observable_bytes; byte += Lanes::size)
            shots.observables[shot * frame.observable_bytes + byte] = prediction[byte];
        if (Lanes::rank() == 0)
            write_result(shots, shot, is_solvable ? shot_status::solved : shot_status::unexplained,
                         weight);
    }

private:
    QEC_HOST_DEVICE uint32_t fired_in(const uint8_t* detectors, uint32_t word) const {
        if (32 * word >= frame.num_checks)
            return 0;
        uint32_t bits = certain_detectors[word];
        for (uint32_t byte = 0; byte < 4; ++byte)
            if (4 * word + byte < frame.detector_bytes)
                bits ^= uint32_t{detectors[4 * word + byte]} << 8 * byte;
        const uint32_t num_left = frame.num_checks - 32 * word;
        return num_left < 32 ? bits & ((1U << num_left) - 1) : bits;
    }

    /// Counts the fired detectors, and makes a vertex of each that has room.
    template <class Lanes>
    QEC_HOST_DEVICE uint32_t gather(const uint8_t* detectors, vertex* vertices) const {
        uint32_t count = 0;
        for (uint32_t first = 0; 32 * first < frame.num_checks; first += Lanes::size) {
            const uint32_t word = first + Lanes::rank();
            uint32_t fired = fired_in(detectors, word);
            if (Lanes::ballot(fired != 0) == 0)
                continue;
            const uint32_t end = count + gpu::inclusive_scan<Lanes>(gpu::count_ones(fired));
            for (uint32_t at = end - gpu::count_ones(fired); fired != 0 && at < most_fired;
                 fired &= fired - 1)
                vertices[at++].node = nodes[32 * word + gpu::lowest_set_bit(fired)];
            count = Lanes::shuffle(end, Lanes::size - 1);
        }
        Lanes::sync();
        return count;
    }

    /// Follows the matched paths. False if the table lacks one.
    template <class Lanes>
    QEC_HOST_DEVICE bool trace(const forest& matched, uint32_t count, uint8_t* prediction,
                               double& weight) const {
        int64_t sum = 0;
        bool is_lost = false;
        for (uint32_t at = Lanes::rank(); at < count; at += Lanes::size) {
            const index mate = matched.regions[at].match.other;
            if (mate < at)
                continue;
            const vertex& own = matched.vertices[at];
            const uint32_t goal = mate == boundary ? boundary_node : matched.vertices[mate].node;
            const int32_t length =
                mate == boundary ? own.to_boundary : paths.length(paths.rows[goal], own.node);
            sum += length;
            is_lost |= length == paths.far;
            if (!is_lost)
                paths.walk(own.node, goal, [&](uint32_t edge) {
                    for (uint32_t k = paths.flips.begin(edge); k < paths.flips.end(edge); ++k)
                        util::atomic_flip_bit(prediction, paths.flips.entries[k]);
                });
        }
        weight =
            static_cast<double>(Lanes::shuffle(gpu::inclusive_scan<Lanes>(sum), Lanes::size - 1)) /
            scale;
        return Lanes::ballot(is_lost) == 0;
    }
};

#ifdef __CUDACC__
__device__ inline uint8_t* on_chip_scratch() {
    extern __shared__ uint4 matching_scratch[];
    return reinterpret_cast<uint8_t*>(matching_scratch);
}
#endif

struct core {
    static constexpr unsigned num_threads = 32;
    shot_decoder decoder;
    /// Null on a GPU.
    uint8_t* host_scratch;

    size_t shared_bytes() const {
        return host_scratch != nullptr ? 0 : util::round_up<size_t>(decoder.scratch_bytes(), 16);
    }

    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team /*block*/) const {
#ifdef __CUDA_ARCH__
        decoder.decode<gpu::warp_lanes>(one_shot, 0, on_chip_scratch());
#else
        decoder.decode<gpu::warp_lanes>(one_shot, 0, host_scratch);
#endif
    }
};

/// These two exist only where `with_cuda` is true.
void load_kernel(gpu::device& gpu, const shot_decoder& decoder);
void launch_kernel(gpu::queue& queue, const shot_decoder& decoder, const batch& shots);

} // namespace gr::qec::decode::matching
