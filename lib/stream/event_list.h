#pragma once

#include "gpu/device.h"

#include <mutex>
#include <vector>

namespace gr::qec::stream {

/// Items by their number in the stream. History lies before item 0.
struct item_range {
    int64_t begin;
    int64_t end;

    int64_t size() const { return end - begin; }
};

/// Unfinished work on ranges of items, so that others wait only for the work on their own.
class event_list {
public:
    struct entry {
        item_range items;
        gpu::event_ptr finished;
    };

    void add(item_range items, gpu::event_ptr finished);

    /// The work that touches any of these items, oldest first.
    std::vector<entry> overlapping(item_range items) const;

private:
    mutable std::mutex d_mutex;
    std::vector<entry> d_entries;
};

inline constexpr item_range all_items{INT64_MIN, INT64_MAX};

} // namespace gr::qec::stream
