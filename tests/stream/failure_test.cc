// These tests check that a block's error ends its own flowgraph, reaches the caller, and lets no
// wrong item through.

#include "on_each_device.h"
#include "stream/test_blocks.h"

#include <gnuradio/qec/stream/run.h>

#include <thread>

namespace gr::qec::test::of_failure {
namespace {

QEC_ON_EACH_DEVICE(failure);

using namespace std::chrono_literals;

constexpr int size = 16;
constexpr uint64_t endless = UINT64_MAX;

/// Adds an endless source, two GPU blocks and a sink, which it returns. The first GPU block gets
/// `options`.
std::shared_ptr<pattern_sink> add_branch(const top_block_sptr& graph, gpu::device& device,
                                         const adder_options& options = {}) {
    auto sink = make<pattern_sink>(size);
    chain(graph, {make<pattern_source>(size, endless), make<adder>(device, size, options),
                  make<adder>(device, size), sink});
    return sink;
}

/// Returns options with which an adder throws std::domain_error in that call, counted from 1.
adder_options throwing_at_call(int call) {
    return {.on_call = [call](auto&, auto) mutable {
        if (--call == 0)
            throw std::domain_error("broken on purpose");
    }};
}

TEST_P(failure, in_work_ends_every_branch_and_reaches_the_caller_once) {
    const auto graph = make_top_block("throws");
    const auto sink = add_branch(graph, device(), throwing_at_call(20));
    const auto unconnected = add_branch(graph, device());
    EXPECT_THROW(run(graph), std::domain_error);
    EXPECT_NO_THROW(wait(graph));
    EXPECT_EQ(sink->num_wrong + unconnected->num_wrong, 0);
}

TEST_P(failure, stops_a_branch_of_stock_blocks_too) {
    const auto graph = make_top_block("island");
    add_branch(graph, device(), throwing_at_call(1));
    chain(graph, {make<pattern_source>(size, endless), make<pattern_sink>(size)});
    EXPECT_THROW(run(graph), std::domain_error);
}

TEST_P(failure, leaves_other_flowgraphs_running) {
    const auto healthy = make_top_block("healthy");
    const auto sink = add_branch(healthy, device());
    healthy->start();
    const auto broken = make_top_block("broken");
    add_branch(broken, device(), throwing_at_call(1));
    broken->run();

    sink->await(500'000);
    healthy->stop();
    EXPECT_NO_THROW(wait(healthy));
    EXPECT_THROW(wait(broken), std::domain_error);
}

TEST_P(failure, to_allocate_a_ring_reaches_the_caller) {
    constexpr int item_bytes = 1 << 12;
    const auto graph = make_top_block("too large");
    chain(graph, {make<pattern_source>(item_bytes, endless),
                  make<adder>(device(), item_bytes, adder_options{.ring_bytes = size_t{1} << 40}),
                  make<pattern_sink>(item_bytes)});
    EXPECT_THROW(run(graph), std::runtime_error);
}

TEST_P(failure, to_finish_is_cut_short_by_stop_and_no_unfinished_item_is_delivered) {
    const auto graph = make_top_block("stuck");
    const auto stuck = make<adder>(
        device(), size,
        adder_options{.on_call = [](auto& queue, auto stop) { enqueue_pause(queue, 1h, stop); }});
    const auto sink = make<pattern_sink>(size);
    chain(graph, {make<pattern_source>(size, 10), stuck, sink});
    graph->start();
    std::this_thread::sleep_for(100ms);
    graph->stop();
    wait(graph);
    EXPECT_EQ(sink->num_seen, 0);
}

TEST(queued_work, that_throws_reaches_the_caller_and_delivers_nothing_wrong) {
    const auto graph = make_top_block("faults");
    const auto sink = add_branch(graph, gpu::host_device(),
                                 {.on_call = [call = 20](gpu::queue& queue, auto) mutable {
                                     if (--call == 0)
                                         queue.run([] { throw std::domain_error("a fault"); });
                                 }});
    EXPECT_THROW(run(graph), std::domain_error);
    EXPECT_EQ(sink->num_wrong, 0);
}

} // namespace
} // namespace gr::qec::test::of_failure
