// This file declares the blocks and helpers that the stream tests share. Their streams carry a
// pattern in which byte k of item i is a hash of k and i, so a stale item in a ring is noticed.

#pragma once

#include "blocks/ports.h"
#include "stream/test_kernels.h"

#include <gnuradio/qec/stream/gpu_block.h>
#include <gnuradio/sync_block.h>

#include <random>

namespace gr::qec::test {

/// A stock CPU source of the pattern. Port p carries p + 1 times the pattern, and every thousandth
/// item has a tag.
class pattern_source : public gr::sync_block {
public:
    pattern_source(int item_bytes, uint64_t num_items, int num_ports = 1);
    int work(int count, gr_vector_const_void_star&, gr_vector_void_star& outputs) override;

    /// The largest number of items that the scheduler has asked for in one call.
    std::atomic<int> largest_call{0};
    /// This runs at the start of each call, and gets the number of items produced so far.
    std::function<void(uint64_t)> on_call = [](uint64_t) {};

private:
    uint64_t d_num_items;
    /// The tags' key. It is created here rather than in work(), because pmt reads its table of
    /// symbols without a lock.
    pmt::pmt_t d_key = pmt::mp("item");
};

/// A stock CPU sink that expects `gain` times the pattern, after `delay` items of zeros.
class pattern_sink : public gr::sync_block {
public:
    explicit pattern_sink(int item_bytes, int gain = 1, int delay = 0);
    int work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star&) override;

    /// Returns once the sink has seen `count` more items.
    void await(uint64_t count) const;

    /// These count the items received, the bytes that were wrong, and the tags that were on the
    /// right item.
    std::atomic<uint64_t> num_seen{0};
    std::atomic<uint64_t> num_wrong{0};
    std::atomic<uint64_t> num_tags{0};

private:
    int d_gain;
    int d_delay;
};

/// The ports, scheduling and timing of an adder.
struct adder_options {
    int num_inputs = 1;
    bool has_output = true;
    int history = 1;
    int multiple = 1;
    size_t ring_bytes = 1 << 16;
    size_t num_queues = 1;
    /// Each call first pauses for a random time up to this, which widens any race.
    std::chrono::microseconds max_pause{300};
    /// This runs in each call, before the kernel is enqueued.
    std::function<void(gpu::queue&, gpu::stop_view)> on_call;
};

/// A GPU block that adds its one or two inputs byte by byte. It reads the oldest items of its
/// history, so it delays the stream by `history` - 1 items.
class adder : public gpu_sync_block {
public:
    adder(gpu::device& device, int item_bytes, const adder_options& options = {});

    std::atomic<int> num_calls{0};

private:
    void acquire() override;
    int work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) override;

    size_t d_item_bytes;
    adder_options d_options;
    gpu::stop_view d_stop;
    std::minstd_rand d_random{static_cast<unsigned>(unique_id())};
};

template <class Block, class... Arguments>
std::shared_ptr<Block> make(Arguments&&... arguments) {
    return gnuradio::make_block_sptr<Block>(std::forward<Arguments>(arguments)...);
}

/// Connects port 0 of each block to port 0 of the next.
void chain(const top_block_sptr& graph, const std::vector<basic_block_sptr>& blocks);

/// Runs these blocks in a chain from a pattern_source to a pattern_sink, and returns the sink.
std::shared_ptr<pattern_sink> run_between_patterns(std::vector<basic_block_sptr> blocks,
                                                   int item_bytes, uint64_t num_items);

/// Sends an endless stream through `block`, and returns the message of the error that ends it. It
/// expects that no wrong item has reached the sink.
std::string error_between_patterns(const basic_block_sptr& block, int item_bytes);

/// Expects that `text` contains `phrase`.
void expect_phrase(const std::string& text, const std::string& phrase);

} // namespace gr::qec::test
