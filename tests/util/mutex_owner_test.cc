// Tests that a thread can tell whether it holds a mutex.

#include "util/mutex_owner.h"

#include <gtest/gtest.h>

#include <future>

namespace gr::qec::util {
namespace {

TEST(mutex_owner, is_only_the_thread_that_locked_it) {
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    make_error_checking(&mutex);
    EXPECT_FALSE(is_held_by_this_thread(&mutex));
    ASSERT_EQ(pthread_mutex_trylock(&mutex), 0) << "asking left the mutex locked";
    EXPECT_TRUE(is_held_by_this_thread(&mutex));
    EXPECT_FALSE(
        std::async(std::launch::async, [&] { return is_held_by_this_thread(&mutex); }).get());
    ASSERT_EQ(pthread_mutex_unlock(&mutex), 0) << "asking unlocked the mutex";
    EXPECT_FALSE(is_held_by_this_thread(&mutex));
    pthread_mutex_destroy(&mutex);
}

} // namespace
} // namespace gr::qec::util
