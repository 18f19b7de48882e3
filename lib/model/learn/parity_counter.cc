// Implements parity_counter, which counts how often each of some sets of detectors has odd parity.
// Priors are learned from those counts. Shots are first transposed into a tile, which has a row of
// bits for each detector, and each set is then counted on the GPU or on the host's threads.

#include "model/learn/parity_counter.h"

#include "gpu/for_each.h"
#include "util/bits.h"

namespace gr::qec {
namespace {

/// Returns the number of slabs, of 1,024 shots each, in the tile of shots that is counted at once.
/// The tile fits a GPU's second-level cache, and a CPU core counts it in about a second at most, so
/// that a flowgraph can be stopped promptly.
size_t slabs_per_tile(size_t num_sets, size_t shot_bytes) {
    constexpr size_t max_bytes = 8 << 20;
    constexpr size_t max_set_slabs = 1 << 25;
    constexpr size_t max_slabs = 128;
    return std::clamp<size_t>(std::min(max_bytes / (slab_row::num_shots * shot_bytes),
                                       max_set_slabs / std::max<size_t>(num_sets, 1)),
                              1, max_slabs);
}

/// Counts the sets from `first` up to `end` on one of the host's threads. Unlike a GPU's thread, it
/// takes the slabs in the outer loop, so that each is read from memory only once.
#ifdef __x86_64__
[[gnu::target_clones("popcnt", "default")]]
#endif
void count_on_host(count_parities_body body, size_t first, size_t end) {
    for (size_t slab = 0; slab < body.num_slabs; ++slab)
        for (size_t set = first; set < end; ++set)
            body.counts[set] += body.count_in_slab(set, slab);
}

} // namespace

parity_counter::parity_counter(gpu::device& device, const util::csr_matrix& sets,
                               size_t num_detectors)
    : d_num_sets(sets.size()), d_shot_bytes(util::item_bytes(num_detectors)),
      d_max_slabs(slabs_per_tile(d_num_sets, d_shot_bytes)), d_arena(device),
      d_sets(d_arena.upload(sets)), d_tile(d_arena.zeros<slab_row>(d_max_slabs * 8 * d_shot_bytes)),
      d_counts(d_arena.zeros<uint64_t>(d_num_sets)) {}

void parity_counter::enqueue(gpu::queue& queue, const uint8_t* shots, size_t num_shots) {
    // A thread of the host takes this many slabs, or this many sets, at a time.
    constexpr size_t slab_grain = 8;
    static constexpr size_t set_grain = 2048;

    const transpose_shots_body transpose{shots, num_shots, d_shot_bytes, d_tile};
    gpu::enqueue_each(queue, transpose.num_slabs() * transpose.tasks_per_slab(), transpose,
                      slab_grain * transpose.tasks_per_slab());
    const count_parities_body count{d_sets, d_tile, transpose.num_slabs(), 8 * d_shot_bytes,
                                    d_counts};
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return gpu::for_each(queue, d_num_sets, count);
    queue.run([count, num_sets = d_num_sets] {
        util::parallel_for(util::ceil_div(num_sets, set_grain), 1, util::num_cores(),
                           [&](size_t /*thread*/, size_t chunk) {
                               count_on_host(count, chunk * set_grain,
                                             std::min(num_sets, (chunk + 1) * set_grain));
                           });
    });
}

void parity_counter::enqueue_reset(gpu::queue& queue) {
    queue.fill(d_counts, 0, d_num_sets * sizeof(uint64_t));
}

std::vector<uint64_t> parity_counter::odd_counts(gpu::queue& queue) const {
    std::vector<uint64_t> counts(d_num_sets);
    queue.copy(counts.data(), d_counts, d_num_sets * sizeof(uint64_t));
    queue.finish();
    return counts;
}

} // namespace gr::qec
