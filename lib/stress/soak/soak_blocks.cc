#include "stress/soak/soak_blocks.h"

#include "blocks/common.h"
#include "gpu/host_memory.h"
#include "kernels/row_copy.h"
#include "stress/soak/soak_kernels.h"

#include <gnuradio/qec/stream/gpu_block.h>
#include <gnuradio/qec/stream/gpu_ports.h>

#include <cstring>
#include <thread>

namespace gr::qec::stress {
namespace {

size_t itemsize(const stage_options& options) { return options.item_words * sizeof(uint32_t); }

io_signature::sptr port(const stage_options& options) { return ports_of(itemsize(options)); }

/// Each pair of words is a one-to-one mix of its number. Before the stream there are zeros.
uint32_t source_word(uint64_t seed, int64_t word) {
    uint64_t mixed = (seed + static_cast<uint64_t>(word / 2)) * 0x9e37'79b9'7f4a'7c15;
    mixed = (mixed ^ (mixed >> 31)) * 0xbf58'476d'1ce4'e5b9;
    return word < 0 ? 0 : static_cast<uint32_t>((mixed ^ (mixed >> 29)) >> (word % 2 * 32));
}

/// A block's random choices.
class dice {
public:
    explicit dice(const stage_options& options)
        : d_longest_pause(options.longest_pause), d_random(options.seed) {}

    int up_to(int most) { return std::uniform_int_distribution(1, most)(d_random); }
    void pause(gpu::queue& queue) { enqueue_pause(queue, d_longest_pause * (up_to(4) - 1) / 3); }

private:
    std::chrono::microseconds d_longest_pause;
    std::minstd_rand d_random;
};

class source final : public gr::sync_block {
public:
    explicit source(const stage_options& options)
        : sync_block("soak_source", no_ports(), port(options)), d_options(options) {}

    int work(int num_items, gr_vector_const_void_star&, gr_vector_void_star& outputs) override {
        const auto first = static_cast<int64_t>(nitems_written(0) * d_options.item_words);
        const auto count = static_cast<int64_t>(num_items * d_options.item_words);
        auto* out = static_cast<uint32_t*>(outputs[0]);
        for (int64_t at = 0; at < count; ++at)
            out[at] = source_word(d_options.seed, first + at);
        return num_items;
    }

private:
    const stage_options d_options;
};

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

class taps final : public gpu_sync_block {
public:
    taps(const stage_options& options, int span, int multiple, size_t num_queues)
        : gr::block("soak_taps", port(options), port(options)),
          gpu_sync_block(options.stream, num_queues), d_words(options.item_words), d_dice(options) {
        set_history(span + 1);
        set_output_multiple(multiple);
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        d_dice.pause(queue());
        gpu::enqueue_each(queue(), num_items * d_words,
                          taps_body{static_cast<const uint32_t*>(inputs[0]),
                                    static_cast<uint32_t*>(outputs[0]), (history() - 1) * d_words});
        return num_items;
    }

    const size_t d_words;
    dice d_dice;
};

class splitter final : public gpu_block {
public:
    explicit splitter(const stage_options& options)
        : gr::block("soak_splitter", port(options), ports_of(itemsize(options), 2, 2)),
          gpu_block(options.stream), d_bytes(itemsize(options)), d_dice(options) {
        // With room for several rings of input, its calls in flight lap the input ring.
        const size_t ring = std::max(options.stream.ring_bytes, where().properties().granule);
        for (const int output : {0, 1})
            set_min_output_buffer(output, static_cast<long>(4 * ring / d_bytes));
    }

private:
    void acquire() override { d_own = where().make_queue(); }
    void need(int /*num_items*/, gr_vector_int& num_required) override { num_required[0] = 1; }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const int count = std::min(num_items, num_available[0]);
        produce(0, count);
        consume_each(count);
        produce(1, count);
        wait_for_work(*d_own);
        for (const int output : {0, 1}) {
            gpu::queue& on = output == 0 ? queue() : *d_own;
            d_dice.pause(on);
            kernels::enqueue_copy(on, outputs[output], inputs[0], count * d_bytes);
        }
        mark_work_done(*d_own);
        return WORK_CALLED_PRODUCE;
    }

    const size_t d_bytes;
    dice d_dice;
    std::unique_ptr<gpu::queue> d_own;
};

class stutter final : public gpu_block {
public:
    stutter(const stage_options& options, bool undoes)
        : gr::block("soak_stutter", port(options), port(options)), gpu_block(options.stream),
          d_words(options.item_words), d_undoes(undoes), d_dice(options) {
        set_min_noutput_items(undoes ? 1 : 3);
    }

private:
    void need(int /*num_items*/, gr_vector_int& num_required) override {
        num_required[0] = d_undoes ? 3 : 1;
    }

    int work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        const uint64_t first_in = nitems_read(0);
        const uint64_t first_out = nitems_written(0);
        const uint64_t in_end = first_in + num_available[0];
        const uint64_t out_end = first_out + num_items;
        const uint64_t first = d_undoes ? first_out : first_in;
        const uint64_t most_end = d_undoes ? std::min(plain_from(in_end), out_end)
                                           : std::min(in_end, plain_from(out_end));
        const uint64_t end = first + d_dice.up_to(static_cast<int>(most_end - first));
        const auto num_plain = static_cast<int>(end - first);
        const auto num_stuttered = static_cast<int>(stuttered_from(end) - stuttered_from(first));
        const int num_made = d_undoes ? num_plain : num_stuttered;

        consume(0, d_undoes ? num_stuttered : num_plain);
        produce(0, num_made);
        d_dice.pause(queue());
        gpu::enqueue_each(queue(), num_made * d_words,
                          stutter_body{d_undoes, d_words, first_in, first_out,
                                       static_cast<const uint32_t*>(inputs[0]),
                                       static_cast<uint32_t*>(outputs[0])});
        return WORK_CALLED_PRODUCE;
    }

    const size_t d_words;
    const bool d_undoes;
    dice d_dice;
};

class outsider final : public gr::sync_block {
public:
    explicit outsider(const stage_options& options)
        : sync_block("soak_outsider", gpu_ports::signature(port(options)),
                     gpu_ports::signature(port(options))),
          d_ports(*this, options.stream), d_queue(d_ports.where().make_queue()),
          d_bytes(itemsize(options)), d_dice(options) {}

    bool check_topology(int, int) override { return d_ports.check_topology(); }
    bool start() override { return d_ports.start(); }
    bool stop() override { return d_ports.stop(); }

    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override try {
        d_ports.wait_for_work(*d_queue, num_items);
        d_dice.pause(*d_queue);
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
    dice d_dice;
};

} // namespace

block_sptr make_source(const stage_options& options) {
    return gnuradio::make_block_sptr<source>(options);
}

block_sptr make_cpu_copy(const stage_options& options) {
    return gnuradio::make_block_sptr<cpu_copy>(options);
}

block_sptr make_taps(const stage_options& options, int span, int multiple, size_t num_queues) {
    return gnuradio::make_block_sptr<taps>(options, span, multiple, num_queues);
}

block_sptr make_splitter(const stage_options& options) {
    return gnuradio::make_block_sptr<splitter>(options);
}

block_sptr make_stutter(const stage_options& options, bool undoes) {
    return gnuradio::make_block_sptr<stutter>(options, undoes);
}

block_sptr make_outsider(const stage_options& options) {
    return gnuradio::make_block_sptr<outsider>(options);
}

checker::checker(stage_options options, formula expected)
    : sync_block("soak_checker", port(options), no_ports()), d_options(std::move(options)),
      d_expected(std::move(expected)) {}

int checker::work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star&) {
    const auto item_words = static_cast<int64_t>(d_options.item_words);
    const auto first_item = static_cast<int64_t>(nitems_read(0));
    // The newest item first, since it is the likeliest to be unfinished.
    const auto* words = static_cast<const uint32_t*>(inputs[0]);
    const int64_t count = num_items * item_words;
    const uint32_t newest = words[count - 1];

    if (count > d_num_words)
        d_words = gpu::allocate_host((d_num_words = count) * sizeof(uint32_t));
    const std::span wanted(reinterpret_cast<uint32_t*>(d_words.get()), count);
    std::ranges::fill(wanted, 0);
    for (const auto& [delay, factor] : d_expected)
        for (int64_t at = 0; at < count; ++at)
            wanted[at] +=
                factor * source_word(d_options.seed, (first_item - delay) * item_words + at);
    std::this_thread::sleep_for(d_options.longest_pause);

    int64_t at = std::ranges::mismatch(wanted, std::span(words, count)).in1 - wanted.begin();
    const uint32_t seen = at < count ? words[at] : newest;
    at = at == count && newest != wanted.back() ? count - 1 : at;
    const std::lock_guard lock(d_mutex);
    if (!d_fault) {
        d_num_right += at / item_words;
        if (at < count)
            d_fault = fmt::format("word {} of item {} is {:#010x}, not {:#010x}", at % item_words,
                                  first_item + at / item_words, seen, wanted[at]);
    }
    return num_items;
}

std::optional<std::string> checker::first_fault() const {
    const std::lock_guard lock(d_mutex);
    return d_fault;
}

} // namespace gr::qec::stress
