// This file declares the list in which a ring buffer remembers its unfinished reads or writes.

#pragma once

#include "gpu/device.h"

#include <mutex>
#include <vector>

namespace gr::qec::stream {

/// The items from `begin` up to but not including `end`, numbered from the start of the stream. A
/// block's initial history has negative numbers.
struct item_range {
    int64_t begin;
    int64_t end;

    int64_t size() const { return end - begin; }
};

/// A list of GPU events, each of which marks the end of some work on a range of items. It lets a
/// reader or a writer wait only for the work on the items that it needs. Any thread may use it.
class event_list {
public:
    /// One read or write of the buffer that may still be running.
    struct entry {
        item_range items;
        /// This event completes when the work on `items` has finished.
        gpu::event_ptr finished;
    };

    /// Records work on `items`, and forgets the entries whose events are known to have completed.
    void add(item_range items, gpu::event_ptr finished);

    /// Returns the work on any of `items` that is not known to have finished, oldest first. It does
    /// not call the driver, so some of that work may in fact have finished.
    std::vector<entry> overlapping(item_range items) const;

private:
    mutable std::mutex d_mutex;
    std::vector<entry> d_entries;
};

/// A range that overlaps every other.
inline constexpr item_range all_items{INT64_MIN, INT64_MAX};

} // namespace gr::qec::stream
