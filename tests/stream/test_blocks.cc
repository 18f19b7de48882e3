// This file implements the blocks that the stream tests share: a CPU source of a known pattern, a
// CPU sink that checks it, and a GPU block that adds its inputs after a random pause.

#include "stream/test_blocks.h"

#include "stream/gpu_calls.h"

#include <gnuradio/qec/stream/run.h>

#include <gtest/gtest.h>

#include <thread>

namespace gr::qec::test {
namespace {

/// The source tags every item whose number is a multiple of this. The tag's value is that number.
constexpr uint64_t tag_period = 1000;

/// Returns one byte of the pattern, which is a hash of the item's number and the byte's offset.
uint8_t pattern(uint64_t item, size_t byte) {
    const uint64_t hash = (item + 1) * 0x9e37'79b9'7f4a'7c15;
    return ((hash ^ (hash >> 29)) * (2 * byte + 0xbf58'476d'1ce4'e5b9)) >> 56;
}

} // namespace

pattern_source::pattern_source(int item_bytes, uint64_t num_items, int num_ports)
    : sync_block("pattern_source", io_signature::make(0, 0, 0),
                 io_signature::make(num_ports, num_ports, item_bytes)),
      d_num_items(num_items) {}

int pattern_source::work(int count, gr_vector_const_void_star&, gr_vector_void_star& outputs) {
    const uint64_t first = nitems_written(0);
    on_call(first);
    if (first == d_num_items)
        return WORK_DONE;
    largest_call = std::max<int>(largest_call, count);
    count = static_cast<int>(std::min<uint64_t>(count, d_num_items - first));
    const size_t size = output_signature()->sizeof_stream_item(0);
    for (unsigned port = 0; port < outputs.size(); ++port) {
        auto* out = static_cast<uint8_t*>(outputs[port]);
        for (uint64_t item = first; item < first + count; ++item) {
            for (size_t byte = 0; byte < size; ++byte)
                *out++ = pattern(item, byte) * (port + 1);
            if (item % tag_period == 0)
                add_item_tag(port, item, d_key, pmt::from_uint64(item));
        }
    }
    return count;
}

pattern_sink::pattern_sink(int item_bytes, int gain, int delay)
    : sync_block("pattern_sink", io_signature::make(1, 1, item_bytes), io_signature::make(0, 0, 0)),
      d_gain(gain), d_delay(delay) {}

int pattern_sink::work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star&) {
    const size_t size = input_signature()->sizeof_stream_item(0);
    const auto* in = static_cast<const uint8_t*>(inputs[0]);
    const int64_t first = static_cast<int64_t>(nitems_read(0)) - d_delay;
    uint64_t wrong = 0;
    for (int64_t item = first; item < first + count; ++item)
        for (size_t byte = 0; byte < size; ++byte)
            wrong += *in++ != static_cast<uint8_t>(item < 0 ? 0 : pattern(item, byte) * d_gain);
    std::vector<tag_t> tags;
    get_tags_in_window(tags, 0, 0, count);
    for (const tag_t& tag : tags)
        num_tags += pmt::to_uint64(tag.value) == tag.offset;
    num_wrong += wrong;
    num_seen += count;
    return count;
}

void pattern_sink::await(uint64_t count) const {
    for (const uint64_t goal = num_seen + count; num_seen < goal;)
        std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

adder::adder(gpu::device& device, int item_bytes, const adder_options& options)
    : gr::block("adder", ports_of(item_bytes, options.num_inputs, options.num_inputs),
                options.has_output ? ports_of(item_bytes) : no_ports()),
      gpu_sync_block({device.name(), options.ring_bytes}, options.num_queues),
      d_item_bytes(item_bytes), d_options(options) {
    set_history(options.history);
    if (options.multiple > 1)
        set_output_multiple(options.multiple);
}

void adder::acquire() { d_stop = stream::gpu_calls::of(*this).make_stop_flag().view(); }

int adder::work(int count, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) {
    ++num_calls;
    if (d_options.on_call)
        d_options.on_call(queue(), d_stop);
    enqueue_pause(queue(), d_options.max_pause * (d_random() % 8) / 7, d_stop);
    if (!outputs.empty())
        gpu::enqueue_each(
            queue(), count * d_item_bytes,
            byte_sum{static_cast<const uint8_t*>(inputs[0]),
                     inputs.size() > 1 ? static_cast<const uint8_t*>(inputs[1]) : nullptr,
                     static_cast<uint8_t*>(outputs[0])});
    return count;
}

void chain(const top_block_sptr& graph, const std::vector<basic_block_sptr>& blocks) {
    for (size_t index = 1; index < blocks.size(); ++index)
        graph->connect(blocks[index - 1], 0, blocks[index], 0);
}

std::shared_ptr<pattern_sink> run_between_patterns(std::vector<basic_block_sptr> blocks,
                                                   int item_bytes, uint64_t num_items) {
    auto sink = make<pattern_sink>(item_bytes);
    blocks.insert(blocks.begin(), make<pattern_source>(item_bytes, num_items));
    blocks.push_back(sink);
    const auto graph = make_top_block("patterns");
    chain(graph, blocks);
    run(graph);
    return sink;
}

std::string error_between_patterns(const basic_block_sptr& block, int item_bytes) {
    const auto sink = make<pattern_sink>(item_bytes);
    const auto graph = make_top_block("patterns");
    chain(graph, {make<pattern_source>(item_bytes, UINT64_MAX), block, sink});
    try {
        run(graph);
    } catch (const std::exception& error) {
        EXPECT_EQ(sink->num_wrong, 0);
        return error.what();
    }
    return "no error";
}

void expect_phrase(const std::string& text, const std::string& phrase) {
    EXPECT_NE(text.find(phrase), std::string::npos) << text << "\nlacks: " << phrase;
}

} // namespace gr::qec::test
