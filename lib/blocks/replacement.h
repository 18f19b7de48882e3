// Passes an object that a block's setter has built, on any thread, to the block's own thread.

#pragma once

#include <memory>
#include <mutex>

namespace gr::qec {

/// Holds the latest object that was offered and has not been taken. The stream need not pause while
/// a setter builds it.
template <class T>
class replacement {
public:
    /// Drops any earlier object that is still waiting.
    void offer(std::unique_ptr<T> next) {
        const std::lock_guard lock(d_mutex);
        d_waiting.swap(next);
    }

    bool is_waiting() const {
        const std::lock_guard lock(d_mutex);
        return d_waiting != nullptr;
    }

    /// Returns the waiting object, or null.
    std::unique_ptr<T> take() {
        const std::lock_guard lock(d_mutex);
        return std::move(d_waiting);
    }

private:
    mutable std::mutex d_mutex;
    std::unique_ptr<T> d_waiting;
};

} // namespace gr::qec
