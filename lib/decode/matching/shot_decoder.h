#pragma once

// The decoder `matching` for one shot, as code for both back ends. It lists the shot's detection
// events, matches them with the blossom algorithm, and follows the matched paths to predict the
// observables. A shot that is beyond it goes to the CPU fallback.

#include "decode/api/results.h"
#include "decode/common/syndrome_map.h"
#include "decode/matching/blossom.h"
#include "decode/matching/mailbox.h"

namespace gr::qec::decode::matching {

/// Views of all that one warp needs to turn a shot's detector bits into its outputs.
struct shot_decoder {
    /// Gives the sizes of a shot, the parity rules, and the prediction when no error is chosen.
    qec::decode::syndrome_map syndrome_map;
    /// A bit for each detector that flips in every shot, padded to whole words.
    const uint32_t* deterministic_detectors;
    /// For each detector, its node in the distance table.
    const uint32_t* nodes;
    distance_table_view distances;
    /// The integer length that stands for a weight, ln((1 - p) / p), of 1.
    double scale;
    /// The number of detection events that fit in the scratch memory.
    uint32_t max_detection_events;
    /// The way to the CPU fallback. It takes a shot that has more detection events than that, or
    /// whose matching needs a path that the table lacks.
    mailbox_view fallback;

    /// Returns the size of one shot's scratch memory, which holds the forest and then the
    /// prediction.
    QEC_HOST_DEVICE size_t scratch_bytes() const {
        return forest::bytes_for(max_detection_events) +
               util::round_up(syndrome_map.observable_bytes, 4U);
    }

    /// Decodes one shot of the batch and writes its outputs. All lanes must call it together, with
    /// the same scratch_bytes() of memory, which need not be initialised.
    template <class Lanes>
    QEC_HOST_DEVICE void decode(const batch& shots, size_t shot, uint8_t* scratch) const {
        auto* vertices = reinterpret_cast<vertex*>(scratch);
        const forest state{vertices, reinterpret_cast<region*>(vertices + max_detection_events)};
        uint8_t* prediction = scratch + forest::bytes_for(max_detection_events);
        const uint8_t* detectors = shots.detectors + shot * syndrome_map.detector_bytes;
        for (uint32_t byte = Lanes::rank(); byte < syndrome_map.observable_bytes;
             byte += Lanes::size)
            prediction[byte] = syndrome_map.deterministic_observables[byte];

        double weight = 0;
        const bool is_solvable =
            Lanes::ballot(syndrome_map.breaks_a_rule(detectors, Lanes::rank(), Lanes::size)) == 0;
        if (is_solvable) {
            const uint32_t num_events = list_detection_events<Lanes>(detectors, vertices);
            if (num_events <= max_detection_events)
                blossom_solver<Lanes>(distances, state, num_events).solve();
            if (num_events > max_detection_events ||
                !trace_paths<Lanes>(state, num_events, prediction, weight))
                return fallback.decode<Lanes>(shots, shot);
        }
        Lanes::sync();
        for (uint32_t byte = Lanes::rank();
             shots.observables != nullptr && byte < syndrome_map.observable_bytes;
             byte += Lanes::size)
            shots.observables[shot * syndrome_map.observable_bytes + byte] = prediction[byte];
        if (Lanes::rank() == 0)
            write_result(shots, shot, is_solvable ? shot_status::solved : shot_status::unexplained,
                         weight);
    }

private:
    /// Returns the detection events among detectors 32 * word to 32 * word + 31, with the
    /// deterministic flips undone. Bits beyond the last detector are 0.
    QEC_HOST_DEVICE uint32_t detection_events_in(const uint8_t* detectors, uint32_t word) const {
        if (32 * word >= syndrome_map.num_checks)
            return 0;
        uint32_t bits = deterministic_detectors[word];
        for (uint32_t byte = 0; byte < 4; ++byte)
            if (4 * word + byte < syndrome_map.detector_bytes)
                bits ^= uint32_t{detectors[4 * word + byte]} << 8 * byte;
        const uint32_t num_left = syndrome_map.num_checks - 32 * word;
        return num_left < 32 ? bits & ((1U << num_left) - 1) : bits;
    }

    /// Returns the number of detection events, and sets the `node` of a vertex for each of the
    /// first `max_detection_events` of them.
    template <class Lanes>
    QEC_HOST_DEVICE uint32_t list_detection_events(const uint8_t* detectors,
                                                   vertex* vertices) const {
        uint32_t num_events = 0;
        for (uint32_t first = 0; 32 * first < syndrome_map.num_checks; first += Lanes::size) {
            const uint32_t word = first + Lanes::rank();
            uint32_t events = detection_events_in(detectors, word);
            if (Lanes::ballot(events != 0) == 0)
                continue;
            const uint32_t end = num_events + gpu::inclusive_scan<Lanes>(gpu::count_ones(events));
            for (uint32_t at = end - gpu::count_ones(events);
                 events != 0 && at < max_detection_events; events &= events - 1)
                vertices[at++].node = nodes[32 * word + gpu::lowest_set_bit(events)];
            num_events = Lanes::shuffle(end, Lanes::size - 1);
        }
        Lanes::sync();
        return num_events;
    }

    /// Follows the path of each matched pair, flips its observables in `prediction`, and sets
    /// `weight` to the total. Returns false if the table lacks one of the paths.
    template <class Lanes>
    QEC_HOST_DEVICE bool trace_paths(const forest& matched, uint32_t num_events,
                                     uint8_t* prediction, double& weight) const {
        int64_t sum = 0;
        bool lacks_path = false;
        for (uint32_t at = Lanes::rank(); at < num_events; at += Lanes::size) {
            const index mate = matched.regions[at].match.outside;
            if (mate < at)
                continue;
            const vertex& current = matched.vertices[at];
            const uint32_t goal = mate == boundary ? boundary_node : matched.vertices[mate].node;
            const int32_t length = mate == boundary
                                       ? current.to_boundary
                                       : distances.length(distances.rows[goal], current.node);
            sum += length;
            lacks_path |= length == distances.cutoff;
            if (!lacks_path)
                distances.walk(current.node, goal, [&](uint32_t edge) {
                    for (uint32_t k = distances.flips.begin(edge); k < distances.flips.end(edge);
                         ++k)
                        util::atomic_flip_bit(prediction, distances.flips.entries[k]);
                });
        }
        weight =
            static_cast<double>(Lanes::shuffle(gpu::inclusive_scan<Lanes>(sum), Lanes::size - 1)) /
            scale;
        return Lanes::ballot(lacks_path) == 0;
    }
};

#ifdef __CUDACC__
/// Returns the start of the block's dynamic shared memory.
__device__ inline uint8_t* shared_scratch() {
    extern __shared__ uint4 matching_scratch[];
    return reinterpret_cast<uint8_t*>(matching_scratch);
}
#endif

/// The device decoder of `matching`, which a persistent kernel's block calls for one shot.
struct device_decoder {
    static constexpr unsigned num_threads = 32;
    shot_decoder decoder;
    /// The scratch memory on the host. It is null on a GPU, which uses shared memory instead.
    uint8_t* host_scratch;

    size_t shared_bytes() const {
        return host_scratch != nullptr ? 0 : util::round_up<size_t>(decoder.scratch_bytes(), 16);
    }

    QEC_HOST_DEVICE void operator()(const batch& one_shot, gpu::team /*block*/) const {
#ifdef __CUDA_ARCH__
        decoder.decode<gpu::warp_lanes>(one_shot, 0, shared_scratch());
#else
        decoder.decode<gpu::warp_lanes>(one_shot, 0, host_scratch);
#endif
    }
};

/// Loads the kernel for batches onto the GPU. It is defined only where `with_cuda` is true.
void load_kernel(gpu::device& gpu, const shot_decoder& decoder);
/// Enqueues the decoding of a batch on a GPU. It is defined only where `with_cuda` is true.
void launch_kernel(gpu::queue& queue, const shot_decoder& decoder, const batch& shots);

} // namespace gr::qec::decode::matching
