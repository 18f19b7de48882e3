// This file declares the memory and the synchronisation of one flowgraph edge. It uses nothing of
// GNU Radio; cuda_buffer adapts it to the scheduler.

#pragma once

#include "stream/event_list.h"

#include <deque>
#include <list>

namespace gr::qec::stream {

/// The ring buffers between one output port and its readers, and the events that order their use.
///
/// There is one double-mapped ring buffer for each device that the items visit. Throughout this
/// class, a null device means the host memory that CPU blocks use. Items are numbered from the
/// start of the stream. The caller must not let the writer get more than capacity() items ahead of
/// any reader.
///
/// Each ring buffer has two event lists. Readers wait for the writes in `ready`, and the writer
/// waits for the reads in `read_done` before it overwrites their items. A copy between ring buffers
/// is a reader of one and the writer of the other.
///
/// Starting a copy costs more than a small one takes. So while small writes follow each other
/// quickly, their copy is deferred until they add up to a large one, or a reader asks for them.
class edge {
public:
    /// Allocates ring buffers for a writer and readers on these devices. Each ring buffer has
    /// `min_bytes`, rounded up to the largest allocation granule among the devices.
    edge(size_t item_bytes, size_t min_bytes, gpu::device* writer,
         const std::vector<gpu::device*>& readers);
    edge(const edge&) = delete;
    edge& operator=(const edge&) = delete;
    /// Waits for all recorded work, since that may still use the ring buffers.
    ~edge();

    size_t ring_bytes() const { return d_ring_bytes; }
    /// Returns the number of whole items that a ring buffer holds.
    int64_t capacity() const { return d_capacity; }

    /// Returns the address of an item in the ring buffer of `device`, or null if that has no ring
    /// buffer. Up to capacity() items are contiguous from there.
    uint8_t* address(gpu::device* device, int64_t item) const;

    /// Makes a GPU reader's queue wait until `items` are in the ring buffer of its device.
    void before_read(gpu::queue& queue, item_range items);
    /// Records that a GPU reader uses `items` until the event `finished` completes.
    void after_read(gpu::device* device, item_range items, const gpu::event_ptr& finished);
    /// Makes a GPU writer's queue wait for the readers of the old items that `items` overwrite.
    void before_write(gpu::queue& queue, item_range items) const;

    /// Blocks a CPU reader's thread until `items` are in the host's ring buffer.
    void before_host_read(item_range items);
    /// Blocks a CPU writer's thread until the old items that `items` overwrite have been read.
    void before_host_write(item_range items);

    /// Announces the writer's next items, and enqueues or defers their copies to the other ring
    /// buffers. The items are ready when `written` completes. A CPU writer has already written
    /// them, and passes null.
    void publish(item_range items, const gpu::event_ptr& written);

    /// Returns the end of the items of the oldest unfinished copy to the host's ring buffer, or
    /// INT64_MAX if all such copies have finished. The host must have a ring buffer.
    int64_t end_of_next_download() const;

    /// Returns where the next batch ends for a GPU reader on `device` that has read up to `first`.
    /// That is the end of the finished writes if there are any, and otherwise of the oldest
    /// unfinished one. It is INT64_MAX if all writes have finished.
    int64_t end_of_next_batch(gpu::device* device, int64_t first) const;

    /// Waits for all work, then copies `items` to host memory.
    void read(item_range items, uint8_t* to);
    /// Copies `items` from host memory and publishes them, as the first of a new edge.
    void preload(item_range items, const uint8_t* from);

    /// Waits for all work, then frees every ring buffer but the writer's, so that nothing more is
    /// copied. Call it when the readers on other devices have been disconnected.
    void drop_reader_rings();

    /// Returns the total size of the copies that have been enqueued between ring buffers.
    uint64_t bytes_copied() const { return d_bytes_copied; }

private:
    /// The items of the edge on one device.
    struct ring {
        gpu::device* device = nullptr;
        /// The ring buffer is mapped twice in a row, so a range that wraps round is still
        /// contiguous.
        gpu::memory memory;
        /// This keeps the host's ring buffer pinned if the edge touches a CUDA device. Otherwise it
        /// is null.
        gpu::memory pinned;
        /// The unfinished writes to this ring buffer.
        event_list ready;
        /// The unfinished reads from this ring buffer.
        event_list read_done;
        /// The queue whose copies fill this ring buffer. It is null for the writer's ring buffer.
        std::unique_ptr<gpu::queue> copy_queue;
        /// The events of the latest copies into this ring buffer, oldest first.
        std::deque<gpu::event_ptr> copies_in_flight;
    };

    /// Returns the ring buffer of `device`, or null if it has none.
    const ring* find(gpu::device* device) const;
    /// Returns the ring buffer of `device`, which must have one.
    ring& at(gpu::device* device);
    /// Waits for every recorded read and write, on all ring buffers.
    void drain() noexcept;
    /// Copies items between the writer's ring buffer and host memory, and waits for that.
    void copy_now(uint8_t* to, const uint8_t* from, item_range items) const;
    /// Returns the old items whose space `items` reuse, together with all earlier items.
    item_range overwritten_by(item_range items) const;
    /// Waits for the oldest copies, until one more would not exceed max_copies_in_flight.
    void limit_copies_in_flight();
    /// Counts a write, and returns whether the copy of the `uncopied` items should wait for more.
    bool should_defer(item_range uncopied);
    /// Enqueues the deferred copy, if a reader on `device` needs it for `items`.
    void copy_deferred_for(gpu::device* device, item_range items);
    /// Enqueues the copies of all published items, unless those before `end` have theirs by now.
    void copy_published(int64_t end);
    /// Enqueues a copy of `items` between two ring buffers, and records it as a read of one and a
    /// write to the other.
    void copy(ring& from, ring& to, item_range items);

    size_t d_item_bytes;
    size_t d_ring_bytes;
    int64_t d_capacity;
    /// The writer's ring buffer is first. The host's comes before those that are copied from it.
    std::list<ring> d_rings;
    std::atomic<uint64_t> d_bytes_copied{0};

    /// Guards each ring's `copies_in_flight`.
    std::mutex d_in_flight_mutex;
    /// Guards the copy queues. Readers take it only on an edge that defers copies, where it is
    /// never held during a wait. The writer defers a copy without it, so a reader does not hold it
    /// up.
    std::mutex d_copy_mutex;
    /// The ends of the items that have been published, of those whose copy some thread has begun to
    /// enqueue, and of those whose copy is in the event lists. None is beyond the one before it.
    std::atomic<int64_t> d_published_end{0};
    std::atomic<int64_t> d_claimed_end{0};
    std::atomic<int64_t> d_copied_end{0};
    /// The time of the latest write, and a moving average of the times between writes.
    std::chrono::steady_clock::time_point d_last_write;
    std::chrono::nanoseconds d_mean_write_gap;
};

} // namespace gr::qec::stream
