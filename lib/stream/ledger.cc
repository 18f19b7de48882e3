#include "stream/ledger.h"

namespace gr::qec::stream {

void ledger::add(item_range items, gpu::event_ptr finished) {
    const std::lock_guard lock(d_mutex);
    std::erase_if(d_entries, [](const entry& work) { return work.finished->seen_finished(); });
    d_entries.push_back({items, std::move(finished)});
}

std::vector<ledger::entry> ledger::touching(item_range items) const {
    const std::lock_guard lock(d_mutex);
    std::vector<entry> found;
    for (const entry& work : d_entries)
        if (work.items.begin < items.end && items.begin < work.items.end &&
            !work.finished->seen_finished())
            found.push_back(work);
    return found;
}

} // namespace gr::qec::stream
