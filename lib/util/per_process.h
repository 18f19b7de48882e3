// A singleton for state that belongs to one process, and that a forked child must not inherit.

#pragma once

#include <pthread.h>

#include <memory>

namespace gr::qec::util {

/// Returns this process's only T. It is never destroyed, so threads and exit handlers may use it
/// after static destructors have run. A forked child gets a new one at the same address, without
/// destroying the old, because a thread that the child lacks may have been changing that.
template <class T>
T& per_process() {
    static T* const instance = [] {
        pthread_atfork(nullptr, nullptr, [] { std::construct_at(&per_process<T>()); });
        return new T();
    }();
    return *instance;
}

} // namespace gr::qec::util
