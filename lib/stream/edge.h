#pragma once

#include "stream/event_list.h"

#include <deque>
#include <list>

namespace gr::qec::stream {

using place = gpu::device*;

/// The memory and the ordering of one output port and its readers, with nothing of GNU Radio.
///
/// Each place that the items visit has a double-mapped ring. A ring has two ledgers: `ready` for
/// the writes to it, which readers wait for, and `read_done` for the reads, which the next lap's
/// writes wait for. A copy is a reader of one ring and the writer of another.
class edge {
public:
    /// The rings take `least_bytes`, rounded up to a granule.
    edge(size_t item_bytes, size_t min_bytes, gpu::device* writer,
         const std::vector<gpu::device*>& readers);
    edge(const edge&) = delete;
    edge& operator=(const edge&) = delete;
    ~edge();

    size_t ring_bytes() const { return d_ring_bytes; }
    int64_t capacity() const { return d_capacity; }

    /// Up to capacity() items are contiguous from here. Null if the items never visit that place.
    uint8_t* address(gpu::device* device, int64_t item) const;

    // A GPU block's queue waits, and the block says when its work ends.
    void before_read(gpu::queue& queue, item_range items) const;
    void after_read(gpu::device* device, item_range items, const gpu::event_ptr& finished);
    void before_write(gpu::queue& queue, item_range items) const;

    // A CPU block's thread waits.
    void before_host_read(item_range items) const;
    void before_host_write(item_range items);

    /// Announces the writer's next items, and starts their copies. A CPU block has no event.
    void publish(item_range items, const gpu::event_ptr& written);

    /// Where the oldest download that has not landed ends, or INT64_MAX if all have.
    int64_t end_of_next_download() const;

    /// Waits for all work, and stops copying. For when the readers elsewhere have gone.
    void drop_reader_rings();

    /// The bytes that have been copied between rings.
    uint64_t bytes_copied() const { return d_bytes_copied; }

private:
    struct ring {
        gpu::device* device = nullptr;
        gpu::memory memory;
        gpu::memory pinned;
        event_list ready;
        event_list read_done;
        /// Fills this ring, unless the writer does.
        std::unique_ptr<gpu::queue> copy_queue;
        std::deque<gpu::event_ptr> copies_in_flight;
    };

    const ring* find(gpu::device* device) const;
    ring& at(gpu::device* device);
    void drain() noexcept;
    item_range overwritten_by(item_range items) const;
    static void limit_copies_in_flight(ring& to);
    void copy(ring& from, ring& to, item_range items);

    size_t d_item_bytes;
    size_t d_ring_bytes;
    int64_t d_capacity;
    /// The writer's comes first, then the host's.
    std::list<ring> d_rings;
    std::atomic<uint64_t> d_bytes_copied{0};
};

} // namespace gr::qec::stream
