// Tests whole rings without GNU Radio: a transport, its dispatchers and their clients. They cover
// the order of calls, graph workers, clients that die, and dispatchers that fail.

#include "gpu/for_each.h"
#include "gpu/persistent/kernel_registry.h"
#include "on_each_device.h"
#include "ring/client/caller.h"
#include "ring/common/channel_file.h"
#include "ring/cooperative_grid.h"
#include "ring/dispatch/echo.h"
#include "ring/runner.h"
#include "stress/ring_kernels.h"

#include <gnuradio/qec/ring/device_functions.h>

#include <future>
#include <latch>

namespace gr::qec::ring::of_runner {

using namespace std::chrono_literals;

QEC_ON_EACH_DEVICE(runners);

/// Plans a function that runs the same action on any dispatcher, for any key.
function_plan serving(const std::string& name, const action& function) {
    return {name, {}, [function](const site&) { return function; }};
}

/// A running shm ring, which counts the errors that it reports.
struct test_ring {
    std::shared_ptr<transport> opened;
    std::atomic<int> num_errors{0};
    runner running;

    explicit test_ring(const std::vector<dispatcher_plan>& plans, const arguments& args = {})
        : opened(open_shm(args)),
          running(opened, plans,
                  {.on_error = [this](const std::exception_ptr&) { ++num_errors; }}) {}

    caller client() const { return {opened->open_connection(), 60s}; }
};

/// Makes all the calls. For each, it returns the first word of the result, or the status if there
/// is no result.
std::vector<uint64_t> call_all(caller&& client, const std::vector<caller::request>& requests) {
    std::vector<uint64_t> results;
    const auto take = [&](size_t, const caller::reply& reply) {
        results.push_back(reply.status);
        if (!reply.result.empty())
            std::memcpy(&results.back(), reply.result.data(), sizeof(uint64_t));
    };
    for (size_t first = 0; first < requests.size(); first = results.size())
        client.run({requests.size() - first, [&](size_t index) { return requests[first + index]; },
                    take, [] { return false; }});
    return results;
}

TEST_P(runners, run_one_keys_calls_one_at_a_time_across_clients_dispatchers_and_workers) {
    gpu::shared_region chain(sizeof(stress::call_chain));
    const stress::chained_call on_host{reinterpret_cast<stress::call_chain*>(chain.host())};
    const stress::chained_call on_device{
        reinterpret_cast<stress::call_chain*>(chain.seen_by(device()))};
    using set = device_functions<stress::chained_call, stress::chained_block>;
    const graph_function graph{
        [&](gpu::queue& on, call* request) {
            gpu::enqueue_each(on, 1, stress::chained_node{on_device, request});
        },
        2};
    const kernel_function kernel{
        "k", {{"k", make_resident_kernel(stress::chained_step{on_device})}}, 2};
    test_ring ring(
        {{"device",
          false,
          &device(),
          {},
          {serving("a", set::bind(on_device)),
           serving("b", set::bind(stress::chained_block{on_device})), serving("c", kernel)}},
         {"scheduler", false, &device(), {}, {serving("d", graph)}},
         {"host",
          true,
          &device(),
          {},
          {serving("e", host_function(on_host)), serving("f", graph)}}},
        {"--num-slots=4"});

    std::vector<caller::request> requests;
    for (uint64_t number = 0; number < 300; ++number)
        requests.push_back(
            {function_id(std::string(1, "abcdef"[stress::mix64(number) % 6]).c_str()), 0});
    auto other = std::async(std::launch::async, [&] { return call_all(ring.client(), requests); });
    const std::vector<uint64_t> results[] = {call_all(ring.client(), requests), other.get()};

    // Each call extends one hash chain, so the two clients' results must interleave to give that
    // chain.
    stress::call_chain expected{};
    for (size_t taken[2] = {}; taken[0] + taken[1] < 2 * requests.size();) {
        const auto follows = [&](size_t client) {
            const uint64_t key = 0;
            const size_t next = taken[client];
            return next < requests.size() &&
                   stress::call_chain(expected).extend(requests[next].function_id, &key, 1) ==
                       results[client][next];
        };
        ASSERT_TRUE(follows(0) || follows(1)) << "after " << taken[0] << " and " << taken[1];
        const size_t client = follows(0) ? 0 : 1;
        expected.hash = results[client][taken[client]++];
    }
    EXPECT_EQ(ring.num_errors, 0);
}

/// Plans a host dispatcher whose function "f" runs `task` as a graph on the host back end.
dispatcher_plan host_graphs(const std::function<void(call&)>& task, unsigned num_workers) {
    const auto enqueue = [task](gpu::queue& on, call* request) { on.run([=] { task(*request); }); };
    return {"host",
            true,
            &gpu::host_device(),
            {},
            {serving("f", graph_function{enqueue, num_workers})}};
}

TEST(graph_workers, run_different_keys_side_by_side_on_requests_that_stay_as_they_were) {
    std::latch all_three(3);
    const test_ring ring({host_graphs(
                             [&](call& request) {
                                 if (request.key() < 3)
                                     all_three.arrive_and_wait();
                                 echo(request);
                             },
                             3)},
                         {"--num-slots=3"});
    std::vector<caller::request> requests;
    for (uint64_t key = 0; key < 6; ++key)
        requests.push_back({function_id("f"), key});
    EXPECT_EQ(call_all(ring.client(), requests), (std::vector<uint64_t>{0, 1, 2, 3, 4, 5}));
}

TEST(graph_workers, answer_3_for_a_graph_that_fails_or_a_result_that_is_too_long) {
    test_ring ring({host_graphs(
        [](call& request) {
            if (request.key() == 1)
                throw std::runtime_error("a fault");
            request.num_result_bytes = request.result_capacity + 1;
        },
        1)});
    EXPECT_EQ(call_all(ring.client(), {{function_id("f"), 0}}).front(), status::internal_error);
    EXPECT_EQ(ring.num_errors, 0);
    EXPECT_EQ(call_all(ring.client(), {{function_id("f"), 1}}).front(), status::internal_error);
    EXPECT_GT(ring.num_errors, 0);
}

TEST(device_functions, of_two_sets_cannot_share_a_dispatcher) {
    using set = device_functions<stress::chained_call, stress::chained_block>;
    EXPECT_THROW(test_ring({{"device",
                             false,
                             &gpu::host_device(),
                             {},
                             {serving("a", echo_on_one_thread()),
                              serving("b", set::bind(stress::chained_call{}))}}}),
                 std::invalid_argument);
}

/// Plans one device dispatcher that serves the function "echo".
std::vector<dispatcher_plan> echoing_on(gpu::device& device) {
    return {{"device", false, &device, {}, {serving("echo", echo_on_one_thread())}}};
}

TEST_P(runners,
       serve_others_while_a_client_is_stuck_within_a_frame_and_its_successor_after_it_dies) {
    const std::string name = "torn-" + std::to_string(getpid());
    test_ring ring(echoing_on(device()), {"--name=" + name});
    const std::vector<caller::request> requests(100, {function_id("echo"), 7});
    {
        // This client writes all of a frame but its first word, and then goes away.
        channel_file file(channel_file::path_of(name));
        const uint32_t channel = file.claim_channel();
        file.header().channels[channel].num_begun = 1;
        uint64_t* slot = file.seen_by(gpu::host_device()).request(channel, 0);
        for (uint32_t at = 1; at < 8; ++at)
            detail::store_relaxed(slot[at],
                                  uint64_t{1 << detail::stamped::length_bits | 32} << 32 | 0xBAD);
        EXPECT_EQ(call_all(ring.client(), requests), std::vector<uint64_t>(100, 7));
    }
    EXPECT_EQ(call_all(ring.client(), requests), std::vector<uint64_t>(100, 7));
    ring.running.stop();
    EXPECT_EQ(ring.running.total().calls, 200);
    EXPECT_EQ(ring.running.total().short_frames, 1);
}

TEST(cooperative_graphs, run_beside_a_persistent_kernel_or_are_refused_on_cuda) {
    if (gpu::cuda_devices().count == 0)
        GTEST_SKIP() << "no GPU: " << gpu::cuda_devices().why_none;
    gpu::device& gpu = gpu::open_device("cuda");
    const auto plans_for = [&](unsigned num_blocks) {
        const graph_function grid{[num_blocks]([[maybe_unused]] gpu::queue& on, call*) {
            if constexpr (util::with_cuda)
                test::enqueue_cooperative_grid(on, num_blocks);
        }};
        return std::vector<dispatcher_plan>{echoing_on(gpu).front(),
                                            {"host", true, &gpu, {}, {serving("grid", grid)}}};
    };
    EXPECT_THROW(test_ring(plans_for(gpu.properties().num_processors)), std::invalid_argument);
    const test_ring ring(plans_for(gpu::num_unreserved_processors(gpu)));
    EXPECT_EQ(call_all(ring.client(), {{function_id("grid"), 1}, {function_id("echo"), 1}}),
              (std::vector<uint64_t>{0, 1}));
}

/// A device function that throws, which is how a kernel faults on the host back end.
struct faulting {
    void operator()(call& /*request*/) const { throw std::runtime_error("a fault"); }
};

TEST(device_functions, that_fault_are_reported_while_the_ring_runs) {
    const action faulty = device_functions<faulting>::bind<faulting, false>({});
    test_ring ring({{"device", false, &gpu::host_device(), {}, {serving("f", faulty)}}});
    const auto request = [](size_t) { return caller::request{function_id("f")}; };
    EXPECT_EQ(ring.client().run({1, request, {}, [&] { return ring.num_errors > 0; }}), 0);
}

TEST(device_functions, that_fault_leave_a_fallback_responder_that_answers_each_call_once) {
    const action faulty = device_functions<faulting>::bind<faulting, false>({});
    const dispatcher_plan failing{"device", false, &gpu::host_device(), {}, {serving("f", faulty)}};
    const dispatcher_plan peer{
        "host", true, &gpu::host_device(), {}, {serving("echo", host_function(echo_call{}))}};
    for (const auto open : {open_shm, open_udp}) {
        for (const auto& plans : {std::vector{failing}, std::vector{failing, peer}}) {
            const std::shared_ptr<transport> opened = open({"--num-slots=4"});
            std::atomic<int> num_faults{0};
            runner running(opened, plans,
                           {.on_error = [](auto&) { ADD_FAILURE(); },
                            .on_fault = [&](auto&) { ++num_faults; }});
            std::vector<caller::request> requests(300, {function_id("f"), 7});
            requests[1].function_id = function_id("nobody's");
            std::vector<uint64_t> results = call_all({opened->open_connection(), 60s}, requests);
            results.erase(results.begin() + 1);
            EXPECT_EQ(results, std::vector<uint64_t>(299, status::internal_error));
            running.stop();
            EXPECT_EQ(num_faults, 1);
            EXPECT_EQ(running.total().failed_calls + running.total().unknown_frames, 300);
        }
    }
}

TEST(fallback_responders, answer_a_request_that_has_the_id_of_the_last_one_in_its_slot) {
    const action faulty = device_functions<faulting>::bind<faulting, false>({});
    const std::shared_ptr<transport> opened = open_udp({"--num-slots=1"});
    const runner running(opened,
                         {{"device", false, &gpu::host_device(), {}, {serving("f", faulty)}}},
                         {.on_fault = [](auto&) {}});
    for (const auto& [name, expected] :
         {std::pair("nobody's", status::bad_request), {"f", status::internal_error}})
        EXPECT_EQ(call_all({opened->open_connection(), 60s}, {{function_id(name)}}).front(),
                  expected);
}

TEST(stamped_slots, never_show_an_old_word_with_the_stamp_of_this_lap) {
    std::vector<uint64_t> slot(detail::stamped::words_per_slot(128));
    alignas(8) const uint8_t frame[128] = {};
    detail::position at = detail::position::of(1, 1);
    detail::stamped::write(slot.data(), at.lap, 128, frame, 128);
    for (uint32_t laps = 0; laps < 2 * detail::num_laps; ++laps) {
        at.advance(1);
        for (const uint64_t word : slot)
            ASSERT_FALSE(detail::stamped::is_of_lap(word, at.lap));
        detail::stamped::write(slot.data(), at.lap, 128, frame, 24);
    }
}

TEST_P(runners, keep_serving_while_frees_are_deferred_and_released) {
    gpu::kernel_registry& manager = gpu::kernel_registry::of(device());
    const auto release_one = [&](size_t bytes) {
        auto region = std::make_shared<uint8_t>();
        manager.allocate(bytes, [&] { return region; });
        return std::weak_ptr(region);
    };
    EXPECT_TRUE(release_one(1).expired());
    test_ring ring(echoing_on(device()));
    const std::vector<caller::request> requests(100, {function_id("echo"), 7});
    for (int round = 0; round < 5; ++round) {
        auto results =
            std::async(std::launch::async, [&] { return call_all(ring.client(), requests); });
        const std::weak_ptr small = release_one(1);
        device().allocate(1);
        EXPECT_FALSE(small.expired());
        release_one(size_t{1} << 30);
        EXPECT_TRUE(small.expired());
        EXPECT_EQ(results.get(), std::vector<uint64_t>(100, 7));
    }
    const std::weak_ptr last = release_one(1);
    ring.running.stop();
    EXPECT_TRUE(last.expired());
}

} // namespace gr::qec::ring::of_runner
