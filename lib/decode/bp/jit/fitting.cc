// Fits a graph into one thread block or a cluster of them, for the JIT kernel of Relay-BP.
//
// A virtual thread is one lane's share of a check, with the columns that it keeps in registers. It
// reads its other edges' messages from shared memory, one in each step. A tile is 32 virtual
// threads, which a warp runs together. A warp runs up to four tiles in turn. `checks_of` lists each
// column's checks, and `lanes` gives each check's number of virtual threads. A graph is fitted as
// follows:
//
// 1. Each check gets enough virtual threads for its degree.
// 2. Each column gets one of its checks as its owner, whose thread keeps it (owners.h).
// 3. An estimate of the registers says how many tiles a thread can hold.
// 4. For each cluster size in turn, the checks are partitioned (partition.h), assigned to threads
//    (thread_assignment.h) and laid out (layout.h), until the result fits in shared memory.

#include "decode/bp/jit/fitting.h"

#include "decode/bp/jit/owners.h"
#include "decode/bp/jit/partition.h"

#include <numeric>

namespace gr::qec::decode::bp::jit {
namespace {

/// A block of 16 warps can have 128 registers for each thread.
constexpr uint32_t max_warps = 16;
constexpr uint32_t max_registers = 128;
constexpr uint32_t max_tiles = 4;
/// A thread lists its chosen columns in a word, with a bit for each.
constexpr uint32_t max_columns = 32;
/// The words of shared memory that hold messages, called slots, have 16-bit numbers.
constexpr uint32_t max_slots = 1 << 16;
/// A check with more edges than this is shared among lanes. Sharing costs shuffles, but shortens a
/// pass.
constexpr uint32_t batch_vthread_degree = 36;
constexpr uint32_t one_shot_vthread_degree = 18;
/// Two warps for each scheduler hide enough latency, and more only queue behind them.
constexpr uint32_t one_shot_warps = 8;
/// The shared memory that is left for the kernel's own variables, apart from the observables. A
/// single block needs only the second figure.
constexpr size_t declared_bytes = 2048;
constexpr size_t declared_bytes_if_tight = 960;

/// Estimates a thread's registers. It keeps a message, a marginal and half a word of prior for each
/// column, half a word for each step, and one tile's messages at a time.
uint32_t registers_for(const vthread_shape& shape, uint32_t num_tiles) {
    constexpr uint32_t for_each_tile = 3;
    constexpr uint32_t for_control = 16;
    return num_tiles * (5 * shape.num_owned() + shape.num_steps + 2 * for_each_tile) / 2 +
           shape.num_steps + for_control;
}

/// The most tiles, up to `max_count`, that a thread can hold. It is 0 if not even one fits.
uint32_t tiles_that_fit(const vthread_shape& shape, uint32_t max_count) {
    while (max_count > 0 && (registers_for(shape, max_count) > max_registers ||
                             max_count * shape.num_owned() > max_columns))
        --max_count;
    return max_count;
}

/// The virtual threads that all checks need together.
uint32_t num_vthreads(const std::vector<uint32_t>& lanes) {
    return std::reduce(lanes.begin(), lanes.end(), 0U);
}

/// Whether each block's slots can be numbered, and fit in its shared memory.
bool fits(const layout& candidate, const gpu_limits& limits) {
    const size_t other_bytes = candidate.has_shared_padding
                                   ? declared_bytes_if_tight + 2 * max_observable_bytes_if_tight
                                   : declared_bytes + 2 * max_observable_bytes;
    return candidate.num_slots <= max_slots &&
           candidate.num_slots * sizeof(word) + other_bytes <= limits.shared_bytes;
}

/// Lays the graph out in the smallest cluster that holds it, from `min_cluster_size` up.
/// `may_reorder` allows changes to the order of each column's checks.
std::optional<layout> fit(const util::csr_matrix& checks_of, const std::vector<uint32_t>& lanes,
                          uint32_t num_tiles, uint32_t min_cluster_size, const gpu_limits& limits,
                          bool may_reorder) {
    if (num_tiles == 0)
        return std::nullopt;
    const uint32_t needed = util::ceil_div(num_vthreads(lanes), max_warps * warp_lanes * num_tiles);
    for (uint32_t blocks = std::max(min_cluster_size, needed); blocks <= limits.max_cluster_size;
         ++blocks) {
        // A GPU's multiprocessors come in groups of about 16, and a cluster stays within one.
        if (blocks > 4 && blocks != 8 && blocks != 16)
            continue;
        util::csr_matrix rows = checks_of;
        const std::vector<uint32_t> block_of_check = partition(rows, lanes, blocks, may_reorder);
        thread_assignment assignment(std::move(rows), lanes, block_of_check, blocks, num_tiles);
        if (assignment.num_warps > max_warps)
            continue;
        assignment.even_out_banks(may_reorder);
        layout candidate(std::move(assignment));
        // Where the GPU has no clusters, this is the last way to keep the graph on chip.
        if (!fits(candidate, limits) && limits.max_cluster_size == 1 && may_reorder)
            candidate.share_padding();
        if (fits(candidate, limits))
            return candidate;
    }
    return std::nullopt;
}

} // namespace

/// Finds the layout with the fewest blocks, which has the best throughput, or nothing if none fits.
std::optional<layout> fit_for_batches(const util::csr_matrix& checks_of, size_t num_checks,
                                      const gpu_limits& limits) {
    if (checks_of.entries.empty() ||
        checks_of.entries.size() + num_checks > size_t{limits.max_cluster_size} * max_slots)
        return std::nullopt;
    const std::vector<uint32_t> lanes = lanes_for(checks_of, num_checks, batch_vthread_degree);
    util::csr_matrix ordered = checks_of;
    choose_owners(ordered, lanes);
    const uint32_t max_count = tiles_that_fit(shape_of(ordered, lanes), max_tiles);
    // A thread gets the fewest tiles that need no more warps, so that few tiles stay empty.
    const uint32_t all_tiles = util::ceil_div(num_vthreads(lanes), warp_lanes);
    const uint32_t num_tiles =
        max_count == 0 ? 0 : util::ceil_div(all_tiles, util::ceil_div(all_tiles, max_count));
    return fit(ordered, lanes, num_tiles, 1, limits, true);
}

/// Spreads a layout over more multiprocessors for lower latency, or returns nothing if that does
/// not fit.
std::optional<layout> fit_for_one_shot(const layout& for_batches, const gpu_limits& limits) {
    const thread_assignment& assignment = for_batches.assignment;
    const std::vector<uint32_t> lanes =
        lanes_for(assignment.checks_of, assignment.lanes.size(), one_shot_vthread_degree);
    const vthread_shape shape = shape_of(assignment.checks_of, lanes);
    const uint32_t blocks = std::min(
        limits.max_cluster_size, util::ceil_div(num_vthreads(lanes), one_shot_warps * warp_lanes));
    const uint32_t num_tiles = util::ceil_div(num_vthreads(lanes), blocks * max_warps * warp_lanes);
    if (tiles_that_fit(shape, num_tiles) < num_tiles)
        return std::nullopt;
    return fit(assignment.checks_of, lanes, num_tiles, blocks, limits, false);
}

/// Returns how many blocks of that layout share a multiprocessor's registers.
uint32_t blocks_per_processor(const layout& jit_layout) {
    return std::max(1U, max_warps / jit_layout.assignment.num_warps);
}

} // namespace gr::qec::decode::bp::jit
