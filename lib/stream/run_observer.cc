// This file holds the process's current run_observer. That is the set of hooks through which a soak
// test watches and disturbs a user's flowgraph.

#include "stream/run_observer.h"

#include "util/per_process.h"

#include <mutex>

namespace gr::qec::stream {
namespace {

/// The process's observer, which may be null, and the mutex that guards it.
struct observer_holder {
    std::mutex mutex;
    std::shared_ptr<run_observer> observer;
};

} // namespace

std::shared_ptr<run_observer> current_observer() {
    auto& holder = util::per_process<observer_holder>();
    const std::lock_guard lock(holder.mutex);
    return holder.observer;
}

void set_observer(std::shared_ptr<run_observer> observer) {
    auto& holder = util::per_process<observer_holder>();
    const std::lock_guard lock(holder.mutex);
    holder.observer.swap(observer);
}

} // namespace gr::qec::stream
