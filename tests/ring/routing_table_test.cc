// Tests the routing table: the layout of its hash table, the builder's checks, and messages between
// named persistent kernels.

#include "on_each_device.h"
#include "ring/dispatch/echo.h"
#include "ring/dispatch/table_layout.h"
#include "stress/ring_kernels.h"

#include "gpu/host_memory.h"

#include <bit>
#include <random>

namespace gr::qec::ring::of_routing_table {

using namespace std::chrono_literals;
using detail::bucket_use;

QEC_ON_EACH_DEVICE(routing);

TEST(table_layout, is_a_power_of_two_at_most_half_full_and_finds_every_route) {
    std::mt19937_64 random(1);
    for (const uint32_t num_keys : {1, 2, 3, 7, 8, 500}) {
        std::vector<detail::named_route> routes;
        for (uint32_t index = 0; index < num_keys; ++index)
            routes.push_back({"f", index % 2 == 0 ? index : random(), {.target = index}});
        const std::vector<detail::bucket> buckets = detail::build_buckets(routes, {});
        EXPECT_TRUE(std::has_single_bit(buckets.size()));
        EXPECT_GE(2 * std::ranges::count(buckets, bucket_use::empty, &detail::bucket::use),
                  std::ssize(buckets));
        const detail::table_view table{buckets.data(), static_cast<uint32_t>(buckets.size() - 1)};
        const auto find = [&](const uint64_t& key, detail::route& found) {
            return table.find_route(
                {reinterpret_cast<const uint8_t*>(&key), nullptr, 8, 0, function_id("f")}, found);
        };
        detail::route found{};
        for (const detail::named_route& inserted : routes) {
            ASSERT_EQ(find(*inserted.key, found), status::ok);
            EXPECT_EQ(found.target, inserted.to.target);
            EXPECT_EQ(find(*inserted.key + 1, found), status::unknown_key);
        }
    }
}

TEST(table_builder, rejects_an_empty_table_and_empty_or_duplicate_names) {
    const resident_kernel kernel = make_resident_kernel(echo_step{});
    routing_table::builder kernels;
    EXPECT_THROW(kernels.build(gpu::host_device()), std::invalid_argument);
    EXPECT_THROW(kernels.add({"", kernel}), std::invalid_argument);
    kernels.add({"one", kernel});
    EXPECT_THROW(kernels.add({"one", kernel}), std::invalid_argument);
    EXPECT_THROW(kernels.build(gpu::host_device()).report("two"), std::invalid_argument);
    EXPECT_THROW(routing_table::builder().add({"no room", kernel, 0}).build(gpu::host_device()),
                 std::invalid_argument);
    EXPECT_THROW(routing_table::builder().add({"no code", {}}).build(gpu::host_device()),
                 std::invalid_argument);
}

/// Waits up to about a minute for a condition, and returns whether it holds.
template <class Condition>
bool eventually(Condition holds) {
    for (int tries = 0; tries < 60'000 && !holds(); ++tries)
        std::this_thread::sleep_for(1ms);
    return holds();
}

TEST_P(routing, kernels_whose_names_collide_pass_messages_in_order_under_back_pressure) {
    static_assert(function_id("costarring") == function_id("liquid"));
    constexpr uint64_t count = 2000;
    gpu::shared_region error_flag(sizeof(uint32_t));
    auto* flag = reinterpret_cast<uint32_t*>(error_flag.seen_by(device()));
    routing_table table =
        routing_table::builder()
            .add(
                {"first",
                 make_resident_kernel(stress::ping_pong_kernel{"liquid", true, count, count, flag}),
                 2})
            .add({"liquid",
                  make_resident_kernel(stress::ping_pong_kernel{"costarring", false, 0, 0, flag}),
                  3})
            .add({"costarring",
                  make_resident_kernel(stress::ping_pong_kernel{"first", false, 0, 0, flag}), 1})
            .build(device());
    EXPECT_EQ(table.report("first").state, gpu::kernel_state::not_started);

    // While the last kernel is stopped, the messages on their way fill the queues before it.
    table.start();
    table.stop("costarring");
    const uint64_t num_passed = table.report("costarring").num_received;
    if (num_passed + 5 < count) {
        ASSERT_TRUE(
            eventually([&] { return table.report("first").num_sent == num_passed + 1 + 4; }));
        EXPECT_TRUE(eventually([&] { return table.report("liquid").num_pushed_back > 0; }));
    }
    EXPECT_EQ(table.report("costarring").state, gpu::kernel_state::stopped);

    table.start();
    ASSERT_TRUE(eventually([&] { return table.report("first").num_received == count; }));
    table.stop();
    for (const char* name : {"first", "liquid", "costarring"}) {
        EXPECT_EQ(table.report(name).num_received, count);
        EXPECT_EQ(table.report(name).num_sent, count);
    }
    EXPECT_EQ(*error_flag.host(), 0);
}

/// A kernel's step that makes two invalid sends, and counts those refused for the right reason.
struct bad_sender {
    std::atomic<int>* num_refused;

    bool operator()(mailbox& box) const {
        const char text[65] = {};
        *num_refused =
            static_cast<int>(box.send("sel", text, 1) == send_result::no_such_kernel) +
            static_cast<int>(box.send("self", text, sizeof(text)) == send_result::too_long);
        return false;
    }
};

TEST(mailbox, refuses_an_unknown_name_and_a_message_that_is_too_long) {
    std::atomic<int> num_refused{0};
    const resident_kernel kernel = make_resident_kernel<bad_sender, false>({&num_refused});
    routing_table table = routing_table::builder().add({"self", kernel}).build(gpu::host_device());
    table.start();
    EXPECT_TRUE(eventually([&] { return num_refused == 2; }));
}

} // namespace gr::qec::ring::of_routing_table
