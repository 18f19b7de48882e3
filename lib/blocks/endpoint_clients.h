// This file counts a run's endpoint clients: the client blocks that connect to an endpoint.

#pragma once

#include <functional>
#include <mutex>
#include <utility>
#include <vector>

namespace gr::qec {

/// Counts the running client blocks of one flowgraph that connect to an endpoint. Any of them may
/// be using a ring of the same flowgraph, without its ring_transport block knowing. GNU Radio stops
/// blocks in no fixed order, so a ring that closed at once could make such a client fail.
class endpoint_clients {
public:
    void join() {
        const std::lock_guard lock(d_mutex);
        ++d_num_clients;
    }

    /// The last client to leave runs the actions that after_all_have_left() has kept.
    void leave() {
        std::unique_lock lock(d_mutex);
        if (--d_num_clients > 0)
            return;
        const std::vector<std::function<void()>> actions = std::exchange(d_actions, {});
        lock.unlock();
        for (const std::function<void()>& action : actions)
            action();
    }

    /// Runs `action` now if there is no client, and otherwise keeps it for the last one's thread.
    void after_all_have_left(std::function<void()> action) {
        std::unique_lock lock(d_mutex);
        if (d_num_clients > 0)
            return d_actions.push_back(std::move(action));
        lock.unlock();
        action();
    }

private:
    std::mutex d_mutex;
    int d_num_clients = 0;
    std::vector<std::function<void()>> d_actions;
};

} // namespace gr::qec
