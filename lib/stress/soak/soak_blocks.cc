// This file implements the blocks that only the stream soak uses: a source of known data, blocks
// that each exercise another way of using the GPU block bases, and a checker. The GPU blocks pause
// at random before their kernels, so that a missing wait shows up as a wrong item.

#include "stress/soak/soak_blocks.h"

#include "blocks/ports.h"
#include "gpu/host_memory.h"
#include "kernels/row_copy.h"
#include "stress/soak/soak_kernels.h"

#include <gnuradio/qec/stream/gpu_block.h>
#include <gnuradio/qec/stream/gpu_ports.h>

#include <cstring>
#include <random>
#include <span>
#include <thread>

namespace gr::qec::stress {
namespace {

size_t itemsize(const stage_options& options) { return options.item_words * sizeof(uint32_t); }

io_signature::sptr port(const stage_options& options) { return ports_of(itemsize(options)); }

/// Returns the word at one position of the source's stream. Each aligned pair of words is a
/// one-to-one hash of its position. Words before the start of the stream are zero, as a block's
/// initial history is.
uint32_t source_word(uint64_t seed, int64_t word) {
    uint64_t hash = (seed + static_cast<uint64_t>(word / 2)) * 0x9e37'79b9'7f4a'7c15;
    hash = (hash ^ (hash >> 31)) * 0xbf58'476d'1ce4'e5b9;
    return word < 0 ? 0 : static_cast<uint32_t>((hash ^ (hash >> 29)) >> (word % 2 * 32));
}

/// The random number generator for one block's pauses and batch sizes.
class block_rng {
public:
    explicit block_rng(const stage_options& options)
        : d_max_pause(options.max_pause), d_random(options.seed) {}

    /// Returns a random number from 1 to `max`, inclusive.
    int up_to(int max) { return std::uniform_int_distribution(1, max)(d_random); }
    /// Keeps the queue busy for zero, one, two or three thirds of the longest pause.
    void pause(gpu::queue& queue) { enqueue_pause(queue, d_max_pause * (up_to(4) - 1) / 3); }

private:
    std::chrono::microseconds d_max_pause;
    std::minstd_rand d_random;
};

/// An endless stock CPU source of source_word().
class source final : public gr::sync_block {
public:
    explicit source(const stage_options& options)
        : sync_block("soak_source", no_ports(), port(options)), d_options(options) {}

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const auto first = static_cast<int64_t>(nitems_written(0) * d_options.item_words);
        const auto count = static_cast<int64_t>(num_items * d_options.item_words);
        auto* out = static_cast<uint32_t*>(outputs[0]);
        for (int64_t index = 0; index < count; ++index)
            out[index] = source_word(d_options.seed, first + index);
        return num_items;
    }

private:
    const stage_options d_options;
};

/// A stock CPU block that copies its input.
class cpu_copy final : public gr::sync_block {
public:
    explicit cpu_copy(const stage_options& options)
        : sync_block("soak_cpu_copy", port(options), port(options)), d_bytes(itemsize(options)) {}

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        std::memcpy(outputs[0], inputs[0], num_items * d_bytes);
        return num_items;
    }

private:
    const size_t d_bytes;
};

/// Computes out[k] = 2 in[k] + in[k - span], to exercise history, output multiples and several
/// queues.
class two_tap_filter final : public gpu_sync_block {
public:
    two_tap_filter(const stage_options& options, int span, int multiple, size_t num_queues)
        : gr::block("soak_two_tap_filter", port(options), port(options)),
          gpu_sync_block(options.stream, num_queues), d_words(options.item_words), d_rng(options) {
        set_history(span + 1);
        set_output_multiple(multiple);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_rng.pause(queue());
        gpu::enqueue_each(queue(), num_items * d_words,
                          two_tap_body{static_cast<const uint32_t*>(inputs[0]),
                                       static_cast<uint32_t*>(outputs[0]),
                                       (history() - 1) * d_words});
        return num_items;
    }

    const size_t d_words;
    block_rng d_rng;
};

/// Copies its input to two outputs. It calls produce() and consume() before it launches, and writes
/// the second output on a queue of its own.
class splitter final : public gpu_block {
public:
    explicit splitter(const stage_options& options)
        : gr::block("soak_splitter", port(options), ports_of(itemsize(options), 2, 2)),
          gpu_block(options.stream), d_bytes(itemsize(options)), d_rng(options) {
        // Each output holds several ring buffers of input, so the input ring buffer wraps round
        // while calls that read it are still in flight.
        const size_t ring = std::max(options.stream.ring_bytes, where().properties().granule);
        for (const int output : {0, 1})
            set_min_output_buffer(output, static_cast<long>(4 * ring / d_bytes));
    }

private:
    void acquire() override { d_own_queue = where().make_queue(); }
    void need(int /*num_items*/, gr_vector_int& num_required) override { num_required[0] = 1; }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const int count = std::min(num_items, num_available[0]);
        produce(0, count);
        consume_each(count);
        produce(1, count);
        wait_for_work(*d_own_queue);
        for (const int output : {0, 1}) {
            gpu::queue& copy_queue = output == 0 ? queue() : *d_own_queue;
            d_rng.pause(copy_queue);
            kernels::enqueue_copy(copy_queue, outputs[output], inputs[0], count * d_bytes);
        }
        mark_work_done(*d_own_queue);
        return WORK_CALLED_PRODUCE;
    }

    const size_t d_bytes;
    block_rng d_rng;
    std::unique_ptr<gpu::queue> d_own_queue;
};

/// Repeats item i of its input 1 + i % 3 times, or undoes that, in batches of random size. It
/// exercises a rate that is not fixed.
class rate_jitter final : public gpu_block {
public:
    rate_jitter(const stage_options& options, bool is_inverse)
        : gr::block("soak_rate_jitter", port(options), port(options)), gpu_block(options.stream),
          d_words(options.item_words), d_is_inverse(is_inverse), d_rng(options) {
        set_min_noutput_items(is_inverse ? 1 : 3);
    }

private:
    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = d_is_inverse ? 3 : 1;
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const uint64_t first_in = nitems_read(0);
        const uint64_t first_out = nitems_written(0);
        const uint64_t in_end = first_in + num_available[0];
        const uint64_t out_end = first_out + num_items;
        // `first` and `end` are positions in the stream without repeats, whichever side that is on.
        const uint64_t first = d_is_inverse ? first_out : first_in;
        const uint64_t max_end = d_is_inverse ? std::min(original_index(in_end), out_end)
                                              : std::min(in_end, original_index(out_end));
        const uint64_t end = first + d_rng.up_to(static_cast<int>(max_end - first));
        const auto num_original = static_cast<int>(end - first);
        const auto num_repeated = static_cast<int>(repeated_index(end) - repeated_index(first));
        const int num_produced = d_is_inverse ? num_original : num_repeated;

        consume(0, d_is_inverse ? num_repeated : num_original);
        produce(0, num_produced);
        d_rng.pause(queue());
        gpu::enqueue_each(queue(), num_produced * d_words,
                          rate_jitter_body{d_is_inverse, d_words, first_in, first_out,
                                           static_cast<const uint32_t*>(inputs[0]),
                                           static_cast<uint32_t*>(outputs[0])});
        return WORK_CALLED_PRODUCE;
    }

    const size_t d_words;
    const bool d_is_inverse;
    block_rng d_rng;
};

/// Copies its input on the GPU. It derives from gr::sync_block, to exercise gpu_ports.
class ports_copy final : public gr::sync_block {
public:
    explicit ports_copy(const stage_options& options)
        : sync_block("soak_ports_copy", gpu_ports::signature(port(options)),
                     gpu_ports::signature(port(options))),
          d_ports(*this, options.stream), d_queue(d_ports.where().make_queue()),
          d_bytes(itemsize(options)), d_rng(options) {}

    bool check_topology(int, int) override { return d_ports.check_topology(); }
    bool start() override { return d_ports.start(); }
    bool stop() override { return d_ports.stop(); }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override try {
        d_ports.wait_for_work(*d_queue, num_items);
        d_rng.pause(*d_queue);
        kernels::enqueue_copy(*d_queue, outputs[0], inputs[0], num_items * d_bytes);
        d_ports.mark_work_done(*d_queue);
        return num_items;
    } catch (...) {
        return d_ports.fail();
    }

private:
    gpu_ports d_ports;
    std::unique_ptr<gpu::queue> d_queue;
    const size_t d_bytes;
    block_rng d_rng;
};

} // namespace

block_sptr make_source(const stage_options& options) {
    return gnuradio::make_block_sptr<source>(options);
}

block_sptr make_cpu_copy(const stage_options& options) {
    return gnuradio::make_block_sptr<cpu_copy>(options);
}

block_sptr make_two_tap_filter(const stage_options& options, int span, int multiple,
                               size_t num_queues) {
    return gnuradio::make_block_sptr<two_tap_filter>(options, span, multiple, num_queues);
}

/// Returns a general GPU block that copies its input to two outputs.
block_sptr make_splitter(const stage_options& options) {
    return gnuradio::make_block_sptr<splitter>(options);
}

/// Returns a general GPU block with a varying rate, which works in batches of random size.
block_sptr make_rate_jitter(const stage_options& options, bool is_inverse) {
    return gnuradio::make_block_sptr<rate_jitter>(options, is_inverse);
}

/// Returns a GPU block that copies its input, and is built on gpu_ports in place of gpu_block.
block_sptr make_ports_copy(const stage_options& options) {
    return gnuradio::make_block_sptr<ports_copy>(options);
}

checker::checker(stage_options options, impulse_response expected)
    : sync_block("soak_checker", port(options), no_ports()), d_options(std::move(options)),
      d_expected(std::move(expected)) {}

int checker::work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) {
    const auto item_words = static_cast<int64_t>(d_options.item_words);
    const auto first_item = static_cast<int64_t>(nitems_read(0));
    // The newest word is read first, before anything else takes time, because it is the likeliest
    // to be unfinished.
    const auto* words = static_cast<const uint32_t*>(inputs[0]);
    const int64_t count = num_items * item_words;
    const uint32_t newest = words[count - 1];

    if (count > d_num_words)
        d_words = gpu::allocate_host((d_num_words = count) * sizeof(uint32_t));
    const std::span expected_words(reinterpret_cast<uint32_t*>(d_words.get()), count);
    std::ranges::fill(expected_words, 0);
    for (const auto& [delay, factor] : d_expected)
        for (int64_t index = 0; index < count; ++index)
            expected_words[index] +=
                factor * source_word(d_options.seed, (first_item - delay) * item_words + index);
    std::this_thread::sleep_for(d_options.max_pause);

    int64_t index =
        std::ranges::mismatch(expected_words, std::span(words, count)).in1 - expected_words.begin();
    const uint32_t seen = index < count ? words[index] : newest;
    index = index == count && newest != expected_words.back() ? count - 1 : index;
    const std::lock_guard lock(d_mutex);
    if (!d_fault) {
        d_num_correct += index / item_words;
        if (index < count)
            d_fault =
                fmt::format("word {} of item {} is {:#010x}, not {:#010x}", index % item_words,
                            first_item + index / item_words, seen, expected_words[index]);
    }
    return num_items;
}

/// Describes the first wrong word, if there has been one.
std::optional<std::string> checker::first_fault() const {
    const std::lock_guard lock(d_mutex);
    return d_fault;
}

} // namespace gr::qec::stress
