// Lets a thread ask whether it holds a mutex. POSIX answers that only for a mutex of the
// error-checking type, which refuses to be locked again by its owner.

#pragma once

#include <pthread.h>

#include <cerrno>

namespace gr::qec::util {

/// Changes a mutex to the error-checking type. No thread may be using it yet.
inline void make_error_checking(pthread_mutex_t* mutex) {
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ERRORCHECK);
    pthread_mutex_destroy(mutex);
    pthread_mutex_init(mutex, &attributes);
    pthread_mutexattr_destroy(&attributes);
}

/// Returns whether the calling thread has locked an error-checking mutex. It never waits, because
/// the deadline of its attempt to lock has long passed.
inline bool is_held_by_this_thread(pthread_mutex_t* mutex) {
    const timespec deadline{};
    const int result = pthread_mutex_timedlock(mutex, &deadline);
    if (result == 0)
        pthread_mutex_unlock(mutex);
    return result == EDEADLK;
}

} // namespace gr::qec::util
