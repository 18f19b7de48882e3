#pragma once

#include "bindings.h"

#include <atomic>
#include <shared_mutex>

namespace gr::qec::bindings {

/// Python aborts if a block's thread enters it while it shuts down, so blocks are shut out before.
class interpreter_door {
public:
    /// Runs the step with the GIL, unless the door has closed.
    static void enter(const std::function<void(py::gil_scoped_acquire&)>& step) {
        const std::shared_lock visit(the_door().d_visits);
        if (the_door().d_is_closed)
            return;
        py::gil_scoped_acquire acquire;
        step(acquire);
    }

    static void close() {
        the_door().d_is_closed = true;
        const std::unique_lock alone(the_door().d_visits, std::chrono::seconds(2));
    }

private:
    static interpreter_door& the_door() {
        static auto* const instance = new interpreter_door();
        return *instance;
    }

    std::shared_timed_mutex d_visits;
    std::atomic<bool> d_is_closed{false};
};

} // namespace gr::qec::bindings
