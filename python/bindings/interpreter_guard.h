// Keeps C++ threads out of the Python interpreter once it has begun to shut down.

#pragma once

#include "bindings.h"

#include <atomic>
#include <shared_mutex>

namespace gr::qec::bindings {

/// The way into Python for the threads of blocks, dispatchers and meshes. Python aborts if such a
/// thread takes the GIL during finalization, so an `atexit` hook closes this guard before that.
class interpreter_guard {
public:
    /// Runs `callback` with the GIL held. Does nothing if the guard has been closed.
    static void enter(const std::function<void(py::gil_scoped_acquire&)>& callback) {
        const std::shared_lock lock(instance().d_mutex);
        if (instance().d_is_closed)
            return;
        py::gil_scoped_acquire acquire;
        callback(acquire);
    }

    /// Refuses further callbacks, and waits up to two seconds for those that are running. The
    /// caller must have released the GIL.
    static void close() {
        instance().d_is_closed = true;
        const std::unique_lock lock(instance().d_mutex, std::chrono::seconds(2));
    }

    static bool is_closed() { return instance().d_is_closed; }

private:
    /// Returns the process's one guard. It is never destroyed, because threads may outlive static
    /// destructors.
    static interpreter_guard& instance() {
        static auto* const guard = new interpreter_guard();
        return *guard;
    }

    /// Every running callback holds this in shared mode.
    std::shared_timed_mutex d_mutex;
    std::atomic<bool> d_is_closed{false};
};

} // namespace gr::qec::bindings
