// Tests meshes on both back ends: the ordering of their queues, the lifetime of their buffers,
// their errors, and the arguments that they refuse.

#include "gpu/mesh_stress.h"
#include "on_each_device.h"

#include <numeric>

namespace gr::qec::test {
namespace {

using namespace std::chrono_literals;
using enum gpu::event_scope;

QEC_ON_EACH_DEVICE(meshes);

/// Returns the message of the std::invalid_argument that `step` throws, or "" if it throws nothing.
std::string error_message_of(const std::function<void()>& step) {
    try {
        step();
    } catch (const std::invalid_argument& error) {
        return error.what();
    }
    return "";
}

/// Expects the statement to throw a std::invalid_argument whose message contains the text.
#define EXPECT_REFUSAL(step, text)                                                                 \
    EXPECT_PRED_FORMAT2(testing::IsSubstring, text, error_message_of([&] { step; }))

TEST_P(meshes, order_two_queues_by_events_alone) {
    for (const uint64_t seed : {1, 2, 3})
        EXPECT_EQ(run_mesh_stress(quarters_of(device()), seed, omitted_wait::none), 0);
    EXPECT_EQ(run_mesh_stress("host," + GetParam() + ",host", 4, omitted_wait::none), 0);
}

TEST_P(meshes, hold_back_only_the_queue_and_the_members_that_wait) {
    gpu::stop_flag gate(device());
    const gpu::mesh mesh(quarters_of(device()), {.num_queues = 3});
    gpu::mesh_queue& slow = mesh.queue(gpu::queue_id{0});
    gpu::mesh_queue& waiting = mesh.queue(gpu::queue_id{1});
    slow.run([&](gpu::queue& on, size_t) { enqueue_pause(on, 2min, gate.view()); }, {3});
    const gpu::mesh_event held = slow.record(queues_and_host, {2});
    waiting.wait(held, {0, 1});

    EXPECT_TRUE(slow.record(queues_and_host, {0, 3}).wait_for(1min));
    EXPECT_TRUE(waiting.record(queues_and_host, {1}).wait_for(1min));
    mesh.queue(gpu::queue_id{2}).finish();
    const gpu::mesh_event behind = waiting.record(queues_and_host, {0, 1});
    EXPECT_FALSE(behind.wait_for(50ms));
    EXPECT_FALSE(held.query());
    gate.raise();
    behind.synchronize();
    EXPECT_TRUE(held.query());
}

TEST_P(meshes, keep_a_dropped_buffer_and_its_reading_until_their_work_is_done) {
    std::vector<uint8_t> data(7);
    std::iota(data.begin(), data.end(), 1);
    const auto read_back = [&] {
        const gpu::mesh mesh(quarters_of(device()));
        gpu::mesh_queue& queue = mesh.queue(gpu::queue_id{0});
        const gpu::mesh_buffer buffer = mesh.allocate(3);
        queue.run([](gpu::queue& on, size_t) { enqueue_pause(on, 20ms); });
        queue.write(buffer, data, gpu::layout::sharded, {1});
        return queue.read(buffer);
    };
    const gpu::mesh_reading reading = read_back();
    EXPECT_EQ(std::vector(reading.get().begin(), reading.get().end()),
              (std::vector<uint8_t>{0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 0, 0}));
}

TEST_P(meshes, refuse_what_does_not_exist) {
    const gpu::mesh mesh(quarters_of(device()));
    gpu::mesh_queue& queue = mesh.queue(gpu::queue_id{1});
    const gpu::mesh_buffer buffer = mesh.allocate(2);
    const std::vector<uint8_t> data(3);
    EXPECT_REFUSAL(mesh.queue(gpu::queue_id{2}), "no queue 2");
    EXPECT_REFUSAL(buffer.address(4), "no member 4");
    EXPECT_REFUSAL(queue.record(queues_only, {1, 5}), "[1, 5)");
    EXPECT_REFUSAL(queue.read(buffer, {2, 2}), "[2, 2)");
    EXPECT_REFUSAL(queue.record(queues_only).synchronize(), "for queues only");
    EXPECT_REFUSAL(queue.record(queues_only).query(), "for queues only");
    EXPECT_REFUSAL(queue.write(buffer, data, gpu::layout::sharded), "7 to 8 bytes, not 3");
    EXPECT_REFUSAL(queue.write(buffer, data, gpu::layout::replicated), "1 to 2 bytes, not 3");
    EXPECT_REFUSAL(queue.read(gpu::mesh("host").allocate(2)), "another mesh");
    EXPECT_REFUSAL(gpu::mesh("host,,host"), "member 1");
    EXPECT_REFUSAL(gpu::mesh("host", {.num_queues = 0}), "1 to 16 queues");
    EXPECT_REFUSAL(gpu::open_device("host,host"), "is a mesh");
    EXPECT_REFUSAL(gpu::open_device("cuda:0/8"), "unknown device");
    EXPECT_REFUSAL(gpu::open_device("cuda:0/8-7"), "comes before");
    for (const char* name : {"cuda:0/1-", "cuda:0/0-99999", "cuda:0/99999-"})
        EXPECT_REFUSAL(gpu::open_device(name),
                       device().is_cuda() ? "groups begin at 0, " : "is not available");
}

TEST(mesh, passes_a_host_members_error_on_and_still_ends) {
    const gpu::mesh mesh("host,host");
    gpu::mesh_queue& first = mesh.queue(gpu::queue_id{0});
    gpu::mesh_queue& second = mesh.queue(gpu::queue_id{1});
    first.run([](gpu::queue& on, size_t) { on.run([] { throw std::domain_error("work"); }); }, {1});
    second.wait(first.record(queues_only), {0, 1});
    EXPECT_THROW(second.finish(), std::domain_error);
    EXPECT_TRUE(first.record(queues_and_host, {0, 1}).wait_for(1min));
}

} // namespace
} // namespace gr::qec::test
