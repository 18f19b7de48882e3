// This file declares the blocks that only the stream soak uses. Each GPU block exercises another
// way of using the block bases. Their items are arrays of 32-bit words, and arithmetic on them
// wraps round.

#pragma once

#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/stream/options.h>
#include <gnuradio/sync_block.h>

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

namespace gr::qec::stress {

/// Describes a stream as a sum of delayed and scaled copies of the source's stream. It maps each
/// delay, in items, to its factor.
using impulse_response = std::map<int64_t, uint32_t>;

/// The options that all the soak's blocks take.
struct stage_options {
    /// The number of 32-bit words in an item.
    size_t item_words;
    /// For a source or a checker, this seeds the data. For other blocks, it seeds their random
    /// choices.
    uint64_t seed;
    /// A GPU block pauses for a random time up to this in each call, which widens any race. A
    /// checker always pauses for this long.
    std::chrono::microseconds max_pause;
    stream_options stream;
};

/// Returns an endless stock CPU source of pseudorandom words. No aligned pair of words ever
/// repeats, so a stale item is noticed.
block_sptr make_source(const stage_options& options);

/// Returns a stock CPU block that copies its input.
block_sptr make_cpu_copy(const stage_options& options);

/// Returns a GPU block that computes out[k] = 2 in[k] + in[k - span]. It exercises history, an
/// output multiple and several queues.
block_sptr make_two_tap_filter(const stage_options& options, int span, int multiple,
                               size_t num_queues);

/// Returns a general GPU block that copies its input to two outputs. It takes all that it is
/// offered, calls produce() and consume() before it launches, and writes one output on a queue of
/// its own.
block_sptr make_splitter(const stage_options& options);

/// Returns a general GPU block with a varying rate, which works in batches of random size. It
/// repeats each item one to three times, or undoes that if `is_inverse`.
block_sptr make_rate_jitter(const stage_options& options, bool is_inverse);

/// Returns a GPU block that copies its input. It derives from gr::sync_block, and so exercises
/// gpu_ports.
block_sptr make_ports_copy(const stage_options& options);

/// A stock CPU sink that compares every word with the value that the impulse response predicts.
/// Another thread may read its results while it runs.
class checker final : public gr::sync_block {
public:
    checker(stage_options options, impulse_response expected);

    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override;

    /// Returns the number of items that were correct, up to the first wrong one.
    uint64_t num_correct() const { return d_num_correct; }
    /// Describes the first wrong word, if there has been one.
    std::optional<std::string> first_fault() const;

private:
    const stage_options d_options;
    const impulse_response d_expected;
    /// Scratch memory for the expected words. It is not from the heap, where each thread's malloc
    /// arena would keep it and the soak would seem to leak.
    gpu::memory d_words;
    /// The capacity of d_words.
    int64_t d_num_words = 0;
    std::atomic<uint64_t> d_num_correct{0};
    /// This guards d_fault.
    mutable std::mutex d_mutex;
    std::optional<std::string> d_fault;
};

} // namespace gr::qec::stress
