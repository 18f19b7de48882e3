// Lets Ctrl-C, or any signal whose Python handler raises, end a bound call that takes long.

#pragma once

#include "helpers.h"

#include <unistd.h>

#include <future>
#include <thread>

namespace gr::qec::bindings {

/// Returns whether Python runs its signal handlers on this thread, which is the process's first.
inline bool handles_signals() { return gettid() == getpid(); }

/// Runs Python's handlers of the signals that have arrived, and throws what they raise. The caller
/// need not hold the GIL.
inline void check_signals() {
    if (!handles_signals())
        return;
    const py::gil_scoped_acquire acquire;
    if (PyErr_CheckSignals() != 0)
        throw py::error_already_set();
}

/// Has Python raise the error within its next few statements. It is for a destructor, which cannot
/// throw.
inline void raise_later(const py::error_already_set& error) {
    const auto raise = [](void* kept) {
        std::unique_ptr<py::error_already_set>(static_cast<py::error_already_set*>(kept))
            ->restore();
        return -1;
    };
    Py_AddPendingCall(raise, new py::error_already_set(error));
}

/// Starts `call` on a thread of its own. The future that it returns may be dropped without waiting.
template <class Call>
auto start_detached(Call call) {
    std::packaged_task<decltype(call())()> task(std::move(call));
    auto outcome = task.get_future();
    std::thread(std::move(task)).detach();
    return outcome;
}

/// Releases the GIL, and waits until the future is ready or check_signals() throws.
template <class Result>
void await_interruptibly(const std::future<Result>& outcome) {
    const py::gil_scoped_release release;
    while (outcome.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
        check_signals();
}

/// Returns `call()`, which runs without the GIL. After Ctrl-C it keeps running and its result is
/// dropped, so it must own all that it uses, and none of that may be a Python object.
template <class Call>
auto interruptibly(Call call) {
    auto outcome = start_detached(std::move(call));
    await_interruptibly(outcome);
    return outcome.get();
}

} // namespace gr::qec::bindings
