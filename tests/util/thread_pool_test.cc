// Tests the thread pool and its parallel loop. The tests order their threads with latches, and
// assert nothing about how long anything takes.

#include "util/thread_pool.h"

#include <gtest/gtest.h>

#include <sched.h>

#include <atomic>
#include <filesystem>
#include <latch>
#include <numeric>
#include <set>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace gr::qec::test {
namespace {

/// Returns the kernel's ids of all threads of this process.
std::set<std::string> running_thread_ids() {
    std::set<std::string> ids;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
        ids.insert(entry.path().filename());
    return ids;
}

/// Counts the threads that were started after it was made, and that are still running.
class new_thread_counter {
public:
    new_thread_counter() {
        // ThreadSanitizer starts a thread of its own along with the process's first.
        std::thread([] {}).join();
        d_earlier = running_thread_ids();
    }

    size_t count() const {
        size_t num_new = 0;
        for (const std::string& id : running_thread_ids())
            num_new += d_earlier.contains(id) ? 0 : 1;
        return num_new;
    }

private:
    std::set<std::string> d_earlier;
};

TEST(thread_pool, a_loop_visits_every_index_once) {
    for (const size_t max_threads : {1, 2, 5}) {
        util::thread_pool pool(max_threads);
        for (const size_t count : {0, 1, 6, 7, 8, 1001}) {
            for (const size_t grain : {1, 7, 2000}) {
                std::vector<int> visits(count);
                pool.for_each(count, grain, [&](size_t, size_t index) { ++visits.at(index); });
                EXPECT_EQ(visits, std::vector<int>(count, 1))
                    << max_threads << " threads, grain " << grain;
            }
        }
    }
}

TEST(thread_pool, each_thread_keeps_a_number_of_its_own_below_the_limit) {
    constexpr size_t max_threads = 4;
    util::thread_pool pool(max_threads);
    std::vector<std::thread::id> ids(max_threads);
    // No thread can take a second index, because each waits until all have one.
    std::latch all_inside(max_threads);
    pool.for_each(max_threads, 1, [&](size_t thread, size_t) {
        all_inside.arrive_and_wait();
        ids.at(thread) = std::this_thread::get_id();
    });
    EXPECT_EQ(std::set(ids.begin(), ids.end()).size(), max_threads);
    pool.for_each(1000, 1, [&](size_t thread, size_t) {
        EXPECT_EQ(ids.at(thread), std::this_thread::get_id());
    });
}

TEST(thread_pool, a_thread_starts_only_for_a_task_that_finds_none_free) {
    constexpr size_t max_threads = 3;
    const new_thread_counter threads;
    std::latch release(1);
    util::thread_pool pool(max_threads);
    pool.for_each(0, 1, [](size_t, size_t) {});
    EXPECT_EQ(threads.count(), 0);
    for (size_t num_posted = 1; num_posted <= max_threads + 2; ++num_posted) {
        EXPECT_EQ(pool.post([&](size_t) { release.wait(); }), num_posted <= max_threads);
        EXPECT_EQ(threads.count(), std::min(num_posted, max_threads));
    }
    release.count_down();
}

TEST(thread_pool, a_loop_starts_no_more_threads_than_it_has_work_for) {
    const new_thread_counter threads;
    util::thread_pool pool(100);
    pool.for_each(20, 10, [](size_t, size_t) {});
    EXPECT_LE(threads.count(), 2);
}

TEST(thread_pool, tasks_start_in_the_order_of_posting) {
    std::vector<int> expected(100);
    std::iota(expected.begin(), expected.end(), 0);
    std::vector<int> order;
    {
        util::thread_pool pool(1);
        for (const int task : expected)
            pool.post([&order, task](size_t) { order.push_back(task); });
    }
    EXPECT_EQ(order, expected);
}

TEST(thread_pool, the_first_error_ends_the_loop_and_the_pool_stays_usable) {
    util::thread_pool pool(1);
    size_t num_calls = 0;
    const auto throw_from_ten = [&](size_t, size_t index) {
        ++num_calls;
        if (index >= 10)
            throw std::domain_error("index " + std::to_string(index));
    };
    EXPECT_THROW(pool.for_each(100, 3, throw_from_ten), std::domain_error);
    EXPECT_EQ(num_calls, 11);
    EXPECT_NO_THROW(pool.for_each(10, 3, throw_from_ten));
    EXPECT_EQ(num_calls, 21);
}

TEST(thread_pool, the_earlier_of_two_errors_is_rethrown_once_both_threads_have_left) {
    std::latch both_inside(2);
    std::latch first_has_left(1);
    bool second_has_run = false;
    util::thread_pool pool(2);
    const auto throw_in_turn = [&](size_t, size_t index) {
        both_inside.arrive_and_wait();
        if (index == 0)
            throw std::domain_error("first");
        // Only the other thread can run this task, and only after it has recorded its error.
        pool.post([&](size_t) { first_has_left.count_down(); });
        first_has_left.wait();
        second_has_run = true;
        throw std::range_error("second");
    };
    EXPECT_THROW(pool.for_each(2, 1, throw_in_turn), std::domain_error);
    EXPECT_TRUE(second_has_run);
}

TEST(thread_pool, several_callers_each_get_their_own_results_and_errors) {
    constexpr size_t max_threads = 3;
    constexpr size_t num_callers = 4;
    constexpr size_t num_loops = 50;
    constexpr size_t count = 101;
    util::thread_pool pool(max_threads);
    // These counts are not atomic, so ThreadSanitizer would see two threads with one number.
    std::vector<size_t> calls_by_thread(max_threads);
    const auto run_good_loops = [&] {
        for (size_t loop = 0; loop < num_loops; ++loop) {
            std::vector<int> visits(count);
            pool.for_each(count, 4, [&](size_t thread, size_t index) {
                ++visits.at(index);
                ++calls_by_thread.at(thread);
            });
            EXPECT_EQ(visits, std::vector<int>(count, 1));
        }
    };
    const auto always_throw = [](size_t, size_t) { throw std::domain_error("every index"); };
    {
        std::vector<std::jthread> callers(num_callers);
        for (std::jthread& caller : callers)
            caller = std::jthread(run_good_loops);
        for (size_t loop = 0; loop < num_loops; ++loop)
            EXPECT_THROW(pool.for_each(count, 1, always_throw), std::domain_error);
    }
    EXPECT_EQ(std::reduce(calls_by_thread.begin(), calls_by_thread.end()),
              num_callers * num_loops * count);
}

TEST(thread_pool, the_destructor_waits_for_queued_tasks_and_for_those_that_they_post) {
    constexpr int num_tasks = 200;
    std::atomic<int> num_done = 0;
    std::latch release(1);
    {
        util::thread_pool pool(2);
        for (int task = 0; task < num_tasks; ++task)
            pool.post([&](size_t) {
                release.wait();
                pool.post([&](size_t) { ++num_done; });
            });
        release.count_down();
    }
    EXPECT_EQ(num_done, num_tasks);
}

TEST(thread_pool, a_pinned_caller_does_not_confine_the_threads_to_its_core) {
    const std::vector<unsigned> cores = util::allowed_cores();
    if (cores.size() < 2)
        GTEST_SKIP() << "this needs two CPU cores";
    cpu_set_t mask{};
    std::latch posted(1);
    std::jthread([&] {
        util::pin_thread(cores.front());
        util::thread_pool pool(1);
        pool.post([&](size_t) {
            posted.wait();
            EXPECT_EQ(sched_getaffinity(0, sizeof(mask), &mask), 0);
        });
        posted.count_down();
    }).join();
    EXPECT_EQ(CPU_COUNT(&mask), std::ssize(cores));
}

TEST(parallel_for, a_loop_for_one_thread_runs_on_the_callers) {
    const std::thread::id caller = std::this_thread::get_id();
    size_t num_calls = 0;
    const auto expect_caller = [&](size_t thread, size_t) {
        EXPECT_EQ(thread, 0);
        EXPECT_EQ(std::this_thread::get_id(), caller);
        ++num_calls;
    };
    util::parallel_for(10, 1, 1, expect_caller);
    util::parallel_for(10, 10, 4, expect_caller);
    EXPECT_EQ(num_calls, 20);
}

} // namespace
} // namespace gr::qec::test
