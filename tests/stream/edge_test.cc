// These tests check that an edge makes each reader and writer wait for exactly the work that it
// depends on. They use no flowgraph.

#include "stream/edge.h"

#include "gpu/stop_flag.h"
#include "on_each_device.h"
#include "stream/test_kernels.h"

#include <algorithm>
#include <span>
#include <thread>

namespace gr::qec::test {
namespace {

QEC_ON_EACH_DEVICE(edge);

using namespace std::chrono_literals;

/// Work on a queue that does not finish until release(). Its event is `ended`.
class held_work {
public:
    explicit held_work(gpu::device& device) : d_gate(device), d_queue(device.make_queue()) {
        enqueue_pause(*d_queue, 1h, d_gate.view());
        ended = d_queue->record();
    }
    ~held_work() { release(); }

    void release() {
        d_gate.raise();
        ended->wait_for(1min);
    }

    gpu::event_ptr ended;

private:
    gpu::stop_flag d_gate;
    std::unique_ptr<gpu::queue> d_queue;
};

/// Returns whether the queue is still waiting after 50 ms.
bool is_held(gpu::queue& queue) { return !queue.record()->wait_for(50ms); }

TEST_P(edge, a_reader_waits_for_its_own_items_and_no_others) {
    stream::edge ring(8, 4096, &device(), {&device()});
    const auto reader = device().make_queue();
    held_work later(device());
    ring.publish({0, 10}, device().make_queue()->record());
    ring.publish({10, 20}, later.ended);

    ring.before_read(*reader, {0, 10});
    EXPECT_TRUE(reader->record()->wait_for(1min));
    ring.before_read(*reader, {5, 11});
    EXPECT_TRUE(is_held(*reader));
    later.release();
    reader->finish();
}

TEST_P(edge, a_reader_waits_for_a_queues_later_write_after_its_earlier_one) {
    stream::edge ring(8, 4096, &device(), {&device()});
    const auto writer = device().make_queue();
    const auto reader = device().make_queue();
    held_work first(device());
    held_work second(device());
    writer->wait(first.ended);
    const gpu::event_ptr earlier = writer->record();
    ring.publish({0, 10}, earlier);
    writer->wait(second.ended);
    ring.publish({10, 20}, writer->record());

    ring.before_read(*reader, {0, 10});
    first.release();
    EXPECT_TRUE(earlier->wait_for(1min));
    EXPECT_TRUE(reader->record()->wait_for(1min));
    ring.before_read(*reader, {0, 20});
    EXPECT_TRUE(is_held(*reader));
    second.release();
    reader->finish();
}

TEST_P(edge, a_writer_waits_for_the_readers_of_what_it_overwrites_and_no_others) {
    stream::edge ring(117, 4096, &device(), {&device()});
    const auto writer = device().make_queue();
    held_work reading(device());
    ring.after_read(&device(), {10, 20}, reading.ended);

    ring.before_write(*writer, {ring.capacity(), ring.capacity() + 10});
    EXPECT_TRUE(writer->record()->wait_for(1min));
    ring.before_write(*writer, {ring.capacity(), ring.capacity() + 11});
    EXPECT_TRUE(is_held(*writer));
    reading.release();
    writer->finish();
}

TEST_P(edge, a_download_overlaps_the_kernel_after_its_own) {
    stream::edge ring(8, 4096, &device(), {nullptr});
    const auto writer = device().make_queue();
    held_work later(device());
    writer->fill(ring.address(&device(), 0), 7, 80);
    ring.publish({0, 10}, writer->record());
    ring.publish({10, 20}, later.ended);

    ring.before_host_read({0, 10});
    EXPECT_EQ(ring.address(nullptr, 9)[7], 7);
    EXPECT_EQ(ring.end_of_next_download(), 20);
}

TEST_P(edge, quick_small_writes_share_copies_that_a_reader_can_ask_for) {
    constexpr int64_t max_items = 1 << 20;
    stream::edge ring(1, 8 * max_items, nullptr, {&device()});
    int64_t num_items = 0;
    // Each write has a copy of its own, until so many have been quick that some are deferred.
    for (; num_items < max_items && num_items - ring.bytes_copied() < 3; ++num_items) {
        *ring.address(nullptr, num_items) = num_items % 251 + 1;
        ring.publish({num_items, num_items + 1}, nullptr);
    }
    ASSERT_EQ(num_items - ring.bytes_copied(), 3);

    const auto reader = device().make_queue();
    ring.before_read(*reader, {0, num_items - 3});
    EXPECT_EQ(ring.bytes_copied(), num_items - 3);
    ring.before_read(*reader, {0, num_items - 2});
    EXPECT_EQ(ring.bytes_copied(), num_items);
    std::vector<uint8_t> seen(num_items);
    ring.before_read(*reader, {0, num_items});
    reader->copy(seen.data(), ring.address(&device(), 0), num_items);
    reader->finish();
    EXPECT_TRUE(std::ranges::equal(seen, std::span(ring.address(nullptr, 0), num_items)));
}

TEST_P(edge, readers_and_the_writer_start_copies_at_once_and_copy_each_item_once) {
    constexpr int64_t num_items = 50'000;
    stream::edge ring(sizeof(int64_t), num_items * sizeof(int64_t), nullptr, {&device()});
    std::atomic<int64_t> num_published{0};
    const auto read_newest_items = [&] {
        const auto reader = device().make_queue();
        for (int64_t end = 0; end < num_items; std::this_thread::yield()) {
            if ((end = num_published) == 0)
                continue;
            int64_t seen = 0;
            ring.before_read(*reader, {end - 1, end});
            reader->copy(&seen, ring.address(&device(), end - 1), sizeof(seen));
            reader->finish();
            ASSERT_EQ(seen, end);
        }
    };
    {
        const std::jthread readers[]{std::jthread(read_newest_items),
                                     std::jthread(read_newest_items)};
        for (int64_t end = 1; end <= num_items; ++end) {
            *reinterpret_cast<int64_t*>(ring.address(nullptr, end - 1)) = end;
            ring.publish({end - 1, end}, nullptr);
            num_published = end;
        }
    }
    EXPECT_EQ(ring.bytes_copied(), num_items * sizeof(int64_t));
}

} // namespace
} // namespace gr::qec::test
