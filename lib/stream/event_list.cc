// This file implements event_list, a thread-safe list of the GPU events that end unfinished work on
// ranges of a stream's items. An entry is skipped, and later erased, once some wait has seen its
// event complete, so neither function calls the driver.

#include "stream/event_list.h"

namespace gr::qec::stream {

void event_list::add(item_range items, gpu::event_ptr finished) {
    const std::lock_guard lock(d_mutex);
    std::erase_if(d_entries,
                  [](const entry& pending) { return pending.finished->seen_finished(); });
    d_entries.push_back({items, std::move(finished)});
}

/// Returns the work on any of `items` that is not known to have finished, oldest first.
std::vector<event_list::entry> event_list::overlapping(item_range items) const {
    const std::lock_guard lock(d_mutex);
    std::vector<entry> found;
    for (const entry& pending : d_entries)
        if (pending.items.begin < items.end && items.begin < pending.items.end &&
            !pending.finished->seen_finished())
            found.push_back(pending);
    return found;
}

} // namespace gr::qec::stream
