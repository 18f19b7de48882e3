#pragma once

#include <gnuradio/qec/gpu/device.h>
#include <gnuradio/qec/stream/options.h>
#include <gnuradio/sync_block.h>

#include <chrono>
#include <map>
#include <mutex>
#include <optional>

// The blocks that only the soak has. Their items are `item_words` 32-bit words.

namespace gr::qec::stress {

/// What a stream must hold: for each delay in items, a factor of the source's stream.
using impulse_response = std::map<int64_t, uint32_t>;

struct stage_options {
    size_t item_words;
    /// Of the source's data, and of a block's choices.
    uint64_t seed;
    /// A call first pauses for a random time up to this, which widens any race.
    std::chrono::microseconds max_pause;
    stream_options stream;
};

/// A stock CPU block. No aligned pair of its words ever repeats.
block_sptr make_source(const stage_options& options);

/// A stock CPU block that copies.
block_sptr make_cpu_copy(const stage_options& options);

/// out = 2 x in + in `span` items before, with history, an output multiple and several queues.
block_sptr make_two_tap_filter(const stage_options& options, int span, int multiple,
                               size_t num_queues);

/// A general block with two outputs, each a copy. It takes all that it is offered, and produces and
/// consumes before it launches, partly on a queue of its own.
block_sptr make_splitter(const stage_options& options);

/// A general block that repeats items, or undoes that, in batches of random size.
block_sptr make_rate_jitter(const stage_options& options, bool is_inverse);

/// A copy that derives from gr::sync_block, and so uses gpu_ports.
block_sptr make_ports_copy(const stage_options& options);

/// A stock CPU sink that compares every word with the formula.
class checker final : public gr::sync_block {
public:
    checker(stage_options options, impulse_response expected);

    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) override;

    /// Up to the first wrong item.
    uint64_t num_correct() const { return d_num_correct; }
    std::optional<std::string> first_fault() const;

private:
    const stage_options d_options;
    const impulse_response d_expected;
    /// Not from the heap, where each thread's arena would keep it and the soak would seem to grow.
    gpu::memory d_words;
    int64_t d_num_words = 0;
    std::atomic<uint64_t> d_num_correct{0};
    mutable std::mutex d_mutex;
    std::optional<std::string> d_fault;
};

} // namespace gr::qec::stress
