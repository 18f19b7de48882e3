// These tests check the forecast of a live source's writes on times that they make up, and the
// alarms that wake its readers.

#include "stream/alarm.h"
#include "stream/arrival_forecast.h"

#include <gtest/gtest.h>

#include <future>
#include <thread>

namespace gr::qec::test {
namespace {

using namespace std::chrono_literals;

/// A forecast, and the time of its latest write.
struct paced_source {
    stream::arrival_forecast forecast;
    std::chrono::steady_clock::time_point now{1h};

    paced_source() {
        forecast.reset(200us);
        for (int count = 0; count < 4; ++count)
            write_after(1ms);
    }

    bool write_after(std::chrono::nanoseconds gap, bool is_small = true) {
        return forecast.record_write(now += gap, is_small);
    }
    std::chrono::nanoseconds lead() const { return now + 1ms - forecast.next_window()->begin; }
};

TEST(arrival_forecast, surrounds_the_next_write_even_after_a_late_one) {
    paced_source source;
    for (const auto gap : {1ms, 7ms, 1ms}) {
        source.write_after(gap);
        const auto window = source.forecast.next_window();
        ASSERT_TRUE(window);
        EXPECT_GE(window->begin, source.now + 800us);
        EXPECT_LT(window->begin, source.now + 1ms);
        EXPECT_EQ(window->end, source.now + 1200us);
    }
}

TEST(arrival_forecast, predicts_no_bursts_large_writes_or_quick_ones) {
    paced_source bursts;
    bursts.write_after(300us);
    EXPECT_FALSE(bursts.forecast.next_window());
    paced_source large;
    large.write_after(1ms, false);
    EXPECT_FALSE(large.forecast.next_window());
    paced_source quick;
    for (int count = 0; count < 9; ++count)
        quick.write_after(150us);
    EXPECT_FALSE(quick.forecast.next_window());
}

TEST(arrival_forecast, learns_how_long_readers_take_to_wake) {
    for (const auto wake_time : {30us, 150us}) {
        paced_source source;
        int num_awaited = 0;
        for (int count = 0; count < 1000; ++count) {
            if (source.lead() >= wake_time)
                source.forecast.record_awake();
            num_awaited += source.write_after(1ms) ? 1 : 0;
        }
        EXPECT_GT(num_awaited, 950);
        EXPECT_LT(source.lead(), wake_time * 1.3);
    }
}

TEST(arrival_forecast, knows_that_readers_have_given_up_on_a_late_write) {
    paced_source source;
    source.forecast.record_awake();
    EXPECT_FALSE(source.write_after(2ms));
}

TEST(alarm, rings_at_the_earliest_time_that_its_thread_has_set) {
    std::promise<int> rung;
    std::jthread([&] {
        const auto began = std::chrono::steady_clock::now();
        stream::set_alarm(began + 1h, [&] { rung.set_value(1); });
        stream::set_alarm(began + 20ms, [&] { rung.set_value(2); });
        stream::set_alarm(began + 2h, [&] { rung.set_value(3); });
        EXPECT_EQ(rung.get_future().get(), 2);
        EXPECT_GE(std::chrono::steady_clock::now() - began, 20ms);
    }).join();
}

TEST(alarm, ends_with_its_thread) {
    const auto held = std::make_shared<int>();
    std::jthread([&] {
        stream::set_alarm(std::chrono::steady_clock::now() + 1h, [held] { ++*held; });
    }).join();
    EXPECT_EQ(held.use_count(), 1);
}

} // namespace
} // namespace gr::qec::test
