// These tests run flowgraphs over cuda_buffer. Each behaviour of GNU Radio's runtime that it relies
// on has a test here.

#include "on_each_device.h"
#include "stream/cuda_buffer.h"
#include "stream/gpu_calls.h"
#include "stream/test_blocks.h"

#include <gnuradio/block_detail.h>
#include <gnuradio/hier_block2.h>
#include <gnuradio/prefs.h>
#include <gnuradio/qec/blocks/delay.h>
#include <gnuradio/qec/blocks/rate_probe.h>
#include <gnuradio/qec/stream/run.h>

#include <random>
#include <thread>

namespace gr::qec::test::of_cuda_buffer {
namespace {

QEC_ON_EACH_DEVICE(cuda_buffer);

using namespace std::chrono_literals;

/// The item size in bytes. It is odd, so that items straddle the end of a ring.
constexpr int size = 117;
/// This many items wrap several times round the smallest ring of either back end.
constexpr uint64_t num_items = 60'000;
constexpr uint64_t endless = UINT64_MAX;

/// Expects that the sink has seen `count` items, and that all were correct.
void expect_all(const std::shared_ptr<pattern_sink>& sink, uint64_t count = num_items) {
    EXPECT_EQ(sink->num_seen, count);
    EXPECT_EQ(sink->num_wrong, 0);
}

stream::edge& output_edge(const block_sptr& block) {
    return stream::cuda_buffer::of_output(*block, 0).edge();
}

TEST_P(cuda_buffer, carries_items_of_any_size_in_a_ring_of_the_configured_size) {
    for (const int item_bytes : {1, 7, 117, 1001, 4096, 30'011}) {
        const uint64_t count = 7'000'000 / item_bytes;
        const adder_options options{.ring_bytes = 100'000};
        const auto source = make<pattern_source>(item_bytes, count);
        const auto first = make<adder>(device(), item_bytes, options);
        const auto second = make<adder>(device(), item_bytes, options);
        const auto sink = make<pattern_sink>(item_bytes);
        const auto graph = make_top_block("chain");
        chain(graph, {source, first, second, sink});
        run(graph);

        expect_all(sink, count);
        for (const block_sptr& writer : std::vector<block_sptr>{source, first, second}) {
            EXPECT_GE(output_edge(writer).ring_bytes(), options.ring_bytes);
            EXPECT_LT(output_edge(writer).ring_bytes(),
                      options.ring_bytes + device().properties().granule);
        }
    }
}

TEST_P(cuda_buffer, copies_once_and_only_where_a_cpu_block_meets_a_gpu_block) {
    const auto source = make<pattern_source>(size, num_items);
    const auto first = make<adder>(device(), size);
    const auto second = make<adder>(device(), size);
    const auto graph = make_top_block("copies");
    chain(graph, {source, first, second, make<pattern_sink>(size)});
    chain(graph, {source, make<adder>(device(), size, adder_options{.has_output = false})});
    chain(graph, {second, make<pattern_sink>(size)});
    run(graph);

    EXPECT_EQ(output_edge(source).bytes_copied(), num_items * size);
    EXPECT_EQ(output_edge(first).bytes_copied(), 0);
    EXPECT_EQ(output_edge(first).address(nullptr, 0), nullptr);
    EXPECT_EQ(output_edge(second).bytes_copied(), num_items * size);
}

TEST_P(cuda_buffer, fans_out_to_mixed_readers_in_any_order_of_attachment) {
    // GNU Radio attaches readers in the order of their addresses, so they are created in a shuffled
    // order.
    for (unsigned seed = 0; seed < 4; ++seed) {
        std::minstd_rand random(seed);
        const auto graph = make_top_block("fan-out");
        const auto source = make<pattern_source>(size, num_items, 2);
        const auto hub = make<adder>(device(), size);
        chain(graph, {source, hub});
        std::vector<std::shared_ptr<pattern_sink>> sinks;
        std::vector<int> branches{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
        std::ranges::shuffle(branches, random);
        for (const int branch : branches) {
            const block_sptr writer = branch % 3 == 2 ? block_sptr(hub) : source;
            const int port = branch % 3 == 1 ? 1 : 0;
            block_sptr reader = sinks.emplace_back(make<pattern_sink>(size, port + 1));
            if (branch % 2 == 0) {
                reader = make<adder>(device(), size);
                chain(graph, {reader, sinks.back()});
            }
            graph->connect(writer, port, reader, 0);
        }
        run(graph);
        for (const auto& sink : sinks)
            expect_all(sink);
    }
}

TEST_P(cuda_buffer, fans_in_from_branches_of_different_depth_and_device) {
    const auto source = make<pattern_source>(size, num_items);
    const auto sum = make<adder>(device(), size, adder_options{.num_inputs = 2});
    const auto sink = make<pattern_sink>(size, 2);
    const auto graph = make_top_block("fan-in");
    chain(graph, {source, make<adder>(device(), size), make<adder>(gpu::host_device(), size),
                  make<adder>(device(), size), sum, sink});
    graph->connect(source, 0, sum, 1);
    run(graph);
    expect_all(sink);
}

TEST_P(cuda_buffer, crosses_the_walls_of_hierarchical_blocks) {
    const auto inner = make_hier_block2("inner", ports_of(size), ports_of(size));
    const auto first = make<adder>(device(), size);
    const auto sum = make<adder>(device(), size, adder_options{.num_inputs = 2});
    inner->connect(inner, 0, first, 0);
    inner->connect(inner, 0, sum, 0);
    inner->connect(first, 0, sum, 1);
    inner->connect(sum, 0, inner, 0);
    const auto outer = make_hier_block2("outer", ports_of(size), ports_of(size));
    outer->connect(outer, 0, inner, 0);
    outer->connect(inner, 0, outer, 0);

    const auto beside = make<pattern_sink>(size, 2);
    const auto behind = make<pattern_sink>(size, 2);
    const auto graph = make_top_block("nested");
    chain(graph, {make<pattern_source>(size, num_items), outer, beside});
    chain(graph, {outer, make<adder>(device(), size), behind});
    run(graph);
    expect_all(beside);
    expect_all(behind);
    EXPECT_EQ(output_edge(first).bytes_copied(), 0);
    // The hierarchical blocks hold references to each other, and would otherwise leak.
    inner->disconnect_all();
    outer->disconnect_all();
}

TEST_P(cuda_buffer, keeps_order_when_calls_run_side_by_side) {
    const adder_options options{.num_queues = 8, .max_pause = 2ms};
    const auto sink = make<pattern_sink>(size);
    const auto graph = make_top_block("queues");
    chain(graph, {make<pattern_source>(size, num_items), make<adder>(device(), size, options),
                  make<adder>(device(), size, options), sink});
    run(graph);
    expect_all(sink);
}

TEST_P(cuda_buffer, serves_history_from_zeros_and_grows_the_ring_for_it) {
    const adder_options options{.history = 20'001, .multiple = 750};
    const auto sink = make<pattern_sink>(size, 1, 40'000);
    const auto graph = make_top_block("history");
    chain(graph, {make<pattern_source>(size, 3 * num_items), make<adder>(device(), size, options),
                  make<adder>(device(), size, options), sink});
    run(graph);
    expect_all(sink, 3 * num_items);
}

TEST_P(cuda_buffer, passes_tags_on_and_prunes_them) {
    constexpr uint64_t count = 4'000'000;
    const auto block = make<adder>(device(), 4);
    const auto sink = make<pattern_sink>(4);
    const auto graph = make_top_block("tags");
    chain(graph, {make<pattern_source>(4, count), block, sink});
    run(graph);

    EXPECT_EQ(sink->num_tags, count / 1000);
    const buffer_sptr buffer = block->detail()->output(0);
    EXPECT_LT(std::distance(buffer->get_tags_begin(), buffer->get_tags_end()), count / 2000);
}

TEST_P(cuda_buffer, raises_a_stock_writers_call_size_but_keeps_a_users_limit) {
    for (const bool is_limited : {false, true}) {
        const auto source = make<pattern_source>(4, 2'000'000);
        if (is_limited)
            source->set_max_noutput_items(5000);
        const auto graph = make_top_block("calls");
        chain(graph, {source, make<adder>(device(), 4, adder_options{.ring_bytes = 8 << 20}),
                      make<pattern_sink>(4)});
        run(graph);
        EXPECT_EQ(source->largest_call, is_limited ? 5000 : (2 << 20) / 4);
    }
}

TEST_P(cuda_buffer, launches_ahead_without_a_host_wait_but_only_a_few_calls) {
    gpu::stop_flag gate(device());
    const auto first = make<adder>(device(), size, adder_options{.on_call = [&](auto& queue, auto) {
                                       enqueue_pause(queue, 1h, gate.view());
                                   }});
    const auto second = make<adder>(device(), size);
    const auto sink = make<pattern_sink>(size);
    const auto graph = make_top_block("ahead");
    const auto source = make<pattern_source>(size, num_items);
    source->set_max_noutput_items(20);
    first->set_max_noutput_items(20);
    // CUDA loads a kernel at its first launch, and waits for running kernels to do so. This loads
    // them before one is held.
    const auto warm_up = make_top_block("warm-up");
    chain(warm_up,
          {make<pattern_source>(size, 1), make<adder>(device(), size), make<pattern_sink>(size)});
    run(warm_up);

    chain(graph, {source, first, second, sink});
    graph->start();
    while (second->num_calls == 0 || first->num_calls < 4)
        std::this_thread::sleep_for(1ms);
    std::this_thread::sleep_for(50ms);
    EXPECT_EQ(first->num_calls, 4);
    EXPECT_EQ(sink->num_seen, 0);
    graph->stop();
    gate.raise();
    wait(graph);
    EXPECT_EQ(sink->num_wrong, 0);
}

TEST_P(cuda_buffer, bounds_the_calls_in_flight_after_a_run_of_quick_ones) {
    constexpr int num_quick = 2000;
    for (const bool allows_more : {false, true}) {
        gpu::stop_flag gate(device());
        int num_calls = 0;
        const auto hold_later_calls = [&](gpu::queue& queue, gpu::stop_view /*stop*/) {
            if (++num_calls > num_quick)
                enqueue_pause(queue, 1h, gate.view());
        };
        const auto block = make<adder>(
            device(), size,
            adder_options{.has_output = false, .max_pause = 0us, .on_call = hold_later_calls});
        if (allows_more)
            stream::gpu_calls::of(*block).allow_more_quick_calls();
        block->set_max_noutput_items(1);
        const auto graph = make_top_block("quick");
        chain(graph, {make<pattern_source>(size, num_items), block});
        graph->start();
        while (block->num_calls < num_quick + 4)
            std::this_thread::sleep_for(1ms);
        std::this_thread::sleep_for(50ms);
        EXPECT_LE(block->num_calls, num_quick + (allows_more ? 16 : 4));
        graph->stop();
        gate.raise();
        wait(graph);
    }
}

TEST_P(cuda_buffer, lets_a_probe_count_finished_batches_while_a_later_one_is_held) {
    constexpr uint64_t batch = 20;
    const stream_options options{device().name()};
    // CUDA loads a kernel at its first launch, and waits for running kernels to do so.
    run_between_patterns({make<adder>(device(), size), delay::make(size, 0, options)}, size, 1);

    for (const bool has_blocks_between : {false, true}) {
        // The first and third calls are held. The second is offered together with the third.
        gpu::stop_flag first_gate(device());
        gpu::stop_flag third_gate(device());
        int call = 0;
        const auto hold = [&](gpu::queue& queue, gpu::stop_view) {
            ++call;
            if (call == 1 || call == 3)
                enqueue_pause(queue, 1h, (call == 1 ? first_gate : third_gate).view());
        };
        const auto source = make<pattern_source>(size, 4 * batch);
        const auto slow = make<adder>(device(), size, adder_options{.on_call = hold});
        const auto probe = rate_probe::make(size, {.stream = options});
        source->set_max_noutput_items(batch);
        slow->set_max_noutput_items(batch);
        std::vector<basic_block_sptr> blocks{source, slow, probe};
        if (has_blocks_between)
            blocks.insert(blocks.end() - 1,
                          {make<adder>(device(), size), delay::make(size, 0, options)});
        const auto graph = make_top_block("probe");
        chain(graph, blocks);
        graph->start();
        while (slow->num_calls < 4)
            std::this_thread::sleep_for(1ms);
        first_gate.raise();
        for (int tries = 0; probe->num_items() < 2 * batch && tries < 10'000; ++tries)
            std::this_thread::sleep_for(1ms);
        EXPECT_EQ(probe->num_items(), 2 * batch);
        third_gate.raise();
        wait(graph);
        EXPECT_EQ(probe->num_items(), 4 * batch);
    }
}

/// A stock sink whose forecast asks for many items at once.
class greedy_sink : public gr::block {
public:
    explicit greedy_sink(int num_required)
        : block("greedy_sink", io_signature::make(1, 1, size), io_signature::make(0, 0, 0)),
          d_num_required(num_required) {}

    void forecast(int, gr_vector_int& required) override { required[0] = d_num_required; }

    int general_work(int, gr_vector_int&, gr_vector_const_void_star&,
                     gr_vector_void_star&) override {
        consume_each(d_num_required);
        return 0;
    }

private:
    int d_num_required;
};

TEST_P(cuda_buffer, meets_a_forecast_of_most_of_the_ring_and_ends_on_a_larger_one) {
    for (const int num_required : {15'000, 20'000}) {
        const auto sink = make<greedy_sink>(num_required);
        const auto graph = make_top_block("forecast");
        chain(graph, {make<pattern_source>(size, num_items),
                      make<adder>(device(), size, adder_options{.ring_bytes = 2 << 20}), sink});
        run(graph);
        EXPECT_EQ(sink->nitems_read(0), num_required == 15'000 ? num_items : 0);
    }
}

TEST_P(cuda_buffer, passes_each_item_on_before_the_next_is_made_asleep_or_awake) {
    constexpr uint64_t count = 40;
    for (const long awake_us : {0, 5000, 100}) {
        gr::prefs::singleton()->set_long("qec", "awake_us", awake_us);
        const auto source = make<pattern_source>(size, count);
        const auto sink = make<pattern_sink>(size);
        source->set_max_noutput_items(1);
        source->on_call = [&](uint64_t num_produced) {
            do
                std::this_thread::sleep_for(1ms);
            while (sink->num_seen < num_produced);
        };
        const auto graph = make_top_block("trickle");
        chain(graph, {source, make<adder>(device(), size), make<adder>(device(), size),
                      make<adder>(device(), size), sink});
        run(graph);
        expect_all(sink, count);
    }
}

TEST_P(cuda_buffer, runs_again_after_a_stop) {
    const auto sink = make<pattern_sink>(size);
    const auto graph = make_top_block("restart");
    chain(graph, {make<pattern_source>(size, endless), make<adder>(device(), size), sink});
    for (int round = 0; round < 3; ++round) {
        graph->start();
        sink->await(num_items);
        graph->stop();
        wait(graph);
    }
    EXPECT_EQ(sink->num_wrong, 0);
}

TEST_P(cuda_buffer, follows_rewiring_under_lock) {
    const auto source = make<pattern_source>(size, endless);
    const auto other_source = make<pattern_source>(size, endless);
    // Its input holds more items than a stock buffer does, on either back end.
    const auto block = make<adder>(device(), size, adder_options{.ring_bytes = 2 << 20});
    const auto beside = make<pattern_sink>(size);
    const auto behind = make<pattern_sink>(size);
    const auto graph = make_top_block("rewire");
    const auto rewire = [&](const std::function<void()>& change) {
        graph->lock();
        change();
        graph->unlock();
        beside->await(num_items);
        behind->await(num_items);
    };
    chain(graph, {source, beside});
    graph->start();
    beside->await(num_items);

    rewire([&] { chain(graph, {source, block, behind}); });
    rewire([] {});
    // The GPU block gets a stock buffer, and leaves ours between two stock blocks.
    rewire([&] {
        graph->disconnect(source, 0, block, 0);
        graph->connect(other_source, 0, block, 0);
    });
    graph->stop();
    wait(graph);
    EXPECT_EQ(beside->num_wrong + behind->num_wrong, 0);
}

} // namespace
} // namespace gr::qec::test::of_cuda_buffer
