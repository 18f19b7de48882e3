// This file implements edge: the ring buffers between one output port and its readers, with one
// ring buffer on each device that the items visit. A null device means the host memory that CPU
// blocks use. Items that leave the writer's device are copied once to the host's ring buffer, and
// from there once to each other device.
//
// Two rules keep the data correct. Every read waits for the writes to its items, which are in the
// ring buffer's `ready` list. Every write waits for the reads of the items that it overwrites,
// which are in the `read_done` list.
//
// All such waits go through wait_on() and wait_here(). tests/CMakeLists.txt finds their calls by
// name, and builds a copy of this file in which a test can leave out each one.

#include "stream/edge.h"

#include "gpu/host_memory.h"
#include "util/portable.h"
#include "util/spin_wait.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

namespace gr::qec::stream {
namespace {

/// This limit on the copies into one ring buffer bounds the number of events that a writer of small
/// batches can have outstanding.
constexpr size_t max_copies_in_flight = 16;

/// Copies are deferred while writes are less than this far apart on average. Slower writes leave
/// time to start a copy for each.
constexpr std::chrono::microseconds quick_write_gap(50);
/// The average starts at this value, and no gap counts as longer. Each gap has the weight below, so
/// it takes dozens of quick writes to lower the average: more than a slow block can have in flight.
constexpr std::chrono::nanoseconds max_write_gap = std::chrono::milliseconds(1);
constexpr int gaps_in_average = 16;
/// A CPU reader waits this long for the writer to start a deferred copy, and then starts it itself.
/// If it started every copy at once, each would hold only a few items, and its calls into the
/// driver would hold up the writer's.
constexpr auto max_deferred_copy_wait = quick_write_gap;
/// A copy of this size runs at nearly the bus's full rate, and is not deferred.
constexpr size_t max_deferred_bytes = 1 << 20;

/// Maps a partition to its whole GPU, because the partitions of a GPU share one ring buffer.
gpu::device* whole_device_of(gpu::device* device) {
    return device != nullptr ? &device->whole() : nullptr;
}

/// Makes `queue` wait for the listed work on `items`, without blocking the calling thread. The
/// newest comes first, because a queue skips the waits that its last one implies.
void wait_on(gpu::queue& queue, const event_list& events, item_range items) {
    const std::vector<event_list::entry> entries = events.overlapping(items);
    std::for_each(entries.rbegin(), entries.rend(),
                  [&](const event_list::entry& entry) { queue.wait(entry.finished); });
}

/// Blocks the calling thread until the listed work on `items` has finished.
void wait_here(const event_list& events, item_range items) {
    for (const event_list::entry& entry : events.overlapping(items))
        entry.finished->wait();
}

/// Waits for all the listed work. It ignores errors, because the block that met one has reported
/// it.
void wait_ignoring_errors(const event_list& events) noexcept {
    for (const event_list::entry& entry : events.overlapping(all_items)) {
        try {
            entry.finished->wait();
        } catch (...) { // NOLINT(bugprone-empty-catch)
        }
    }
}

/// Returns the oldest of the listed work on `items` that has not finished, or nothing.
std::optional<item_range> oldest_unfinished(const event_list& events, item_range items) {
    for (const event_list::entry& entry : events.overlapping(items)) {
        try {
            if (entry.finished->wait_for({}))
                continue;
        } catch (...) { // NOLINT(bugprone-empty-catch): whoever waits for these items reports it
        }
        return entry.items;
    }
    return std::nullopt;
}

} // namespace

edge::edge(size_t item_bytes, size_t min_bytes, gpu::device* writer,
           const std::vector<gpu::device*>& readers)
    : d_item_bytes(item_bytes), d_mean_write_gap(max_write_gap) {
    writer = whole_device_of(writer);
    // Items that leave the writer's device go through the host's ring buffer, so the host is listed
    // before any other reader's device.
    std::vector<gpu::device*> devices{writer};
    for (gpu::device* reader : readers)
        for (gpu::device* visited :
             {whole_device_of(reader) == writer ? writer : nullptr, whole_device_of(reader)})
            if (std::ranges::count(devices, visited) == 0)
                devices.push_back(visited);

    // All ring buffers have the same size, which must suit the granule of every device.
    size_t granule = gpu::page_bytes();
    gpu::device* pinning_device = nullptr;
    for (gpu::device* device : devices) {
        if (device != nullptr) {
            granule = std::max(granule, device->properties().granule);
            pinning_device = device->is_cuda() ? device : pinning_device;
        }
    }
    d_ring_bytes = util::round_up(min_bytes, granule);
    d_capacity = static_cast<int64_t>(d_ring_bytes / item_bytes);

    for (gpu::device* device : devices) {
        ring& added = d_rings.emplace_back();
        added.device = device;
        added.memory = device != nullptr ? device->allocate_ring(d_ring_bytes)
                                         : gpu::allocate_host_ring(d_ring_bytes);
        if (device == nullptr && pinning_device != nullptr)
            added.pinned = pinning_device->pin(added.memory, 2 * d_ring_bytes);
        if (device != writer)
            added.copy_queue = (device != nullptr ? device : writer)->make_queue();
    }
}

edge::~edge() { drain(); }

/// Waits for every recorded read and write, on all ring buffers.
void edge::drain() noexcept {
    for (const ring& drained : d_rings) {
        wait_ignoring_errors(drained.ready);
        wait_ignoring_errors(drained.read_done);
    }
}

void edge::drop_reader_rings() {
    drain();
    d_rings.resize(1);
}

const edge::ring* edge::find(gpu::device* device) const {
    const auto found = std::ranges::find(d_rings, whole_device_of(device), &ring::device);
    return found == d_rings.end() ? nullptr : &*found;
}

edge::ring& edge::at(gpu::device* device) {
    return *std::ranges::find(d_rings, whole_device_of(device), &ring::device);
}

uint8_t* edge::address(gpu::device* device, int64_t item) const {
    const ring* found = find(device);
    if (found == nullptr)
        return nullptr;
    // An item may straddle the ring buffer's end, so the ring buffer's size need not be a multiple
    // of the item size. Adding `size` handles the negative item numbers of the initial history.
    const auto size = static_cast<__int128_t>(d_ring_bytes);
    const __int128_t offset = (static_cast<__int128_t>(item) * d_item_bytes % size + size) % size;
    return found->memory.get() + static_cast<size_t>(offset);
}

/// Returns the old items whose space `items` reuse, together with all earlier items.
item_range edge::overwritten_by(item_range items) const {
    return {all_items.begin, items.end - d_capacity};
}

void edge::before_read(gpu::queue& queue, item_range items) {
    copy_deferred_for(&queue.owner(), items);
    wait_on(queue, find(&queue.owner())->ready, items);
}

void edge::after_read(gpu::device* device, item_range items, const gpu::event_ptr& finished) {
    at(device).read_done.add(items, finished);
}

void edge::before_write(gpu::queue& queue, item_range items) const {
    wait_on(queue, d_rings.front().read_done, overwritten_by(items));
}

void edge::before_host_read(item_range items) {
    if (d_rings.front().device != nullptr && items.end > d_claimed_end)
        util::spin_until(std::chrono::steady_clock::now() + max_deferred_copy_wait,
                         [&] { return items.end <= d_copied_end; });
    copy_deferred_for(nullptr, items);
    wait_here(find(nullptr)->ready, items);
}

void edge::before_host_write(item_range items) {
    // publish() would also wait for old copies. Waiting here instead adds no latency to a source
    // that waits for its items inside work().
    limit_copies_in_flight();
    wait_here(d_rings.front().read_done, overwritten_by(items));
}

/// Announces the writer's next items, and enqueues or defers their copies to the other ring
/// buffers.
void edge::publish(item_range items, const gpu::event_ptr& written) {
    if (written)
        d_rings.front().ready.add(items, written);
    if (d_rings.size() == 1)
        return;
    // After unlock(), the first items are not at the start of the stream.
    if (d_published_end != items.begin) {
        const std::lock_guard lock(d_copy_mutex);
        d_copied_end = d_claimed_end = d_published_end = items.begin;
    }
    d_published_end = items.end;
    limit_copies_in_flight();
    if (!should_defer({d_claimed_end, items.end}))
        copy_published(items.end);
}

/// Waits for the oldest copies, until one more would not exceed max_copies_in_flight.
void edge::limit_copies_in_flight() {
    std::unique_lock lock(d_in_flight_mutex);
    for (ring& to : d_rings) {
        while (to.copies_in_flight.size() >= max_copies_in_flight) {
            const gpu::event_ptr oldest = std::move(to.copies_in_flight.front());
            to.copies_in_flight.pop_front();
            lock.unlock();
            oldest->wait();
            lock.lock();
        }
    }
}

/// Counts a write, and returns whether the copy of the `uncopied` items should wait for more.
bool edge::should_defer(item_range uncopied) {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::nanoseconds gap = now - std::exchange(d_last_write, now);
    d_mean_write_gap += (std::min(gap, max_write_gap) - d_mean_write_gap) / gaps_in_average;
    // A copy between two back ends may block its caller, which a reader must not be, so only an
    // edge with one copy defers it. With a quarter of the ring buffer at most, copies overlap the
    // writes.
    return d_rings.size() == 2 && d_mean_write_gap < quick_write_gap &&
           uncopied.size() * d_item_bytes < std::min(max_deferred_bytes, d_ring_bytes / 4);
}

/// Enqueues the copy that should_defer() put off, if a reader on `device` needs it for `items`.
void edge::copy_deferred_for(gpu::device* device, item_range items) {
    if (items.end > d_copied_end && find(device) != &d_rings.front())
        copy_published(items.end);
}

/// Enqueues the copies of all published items, unless those before `end` have theirs by now.
void edge::copy_published(int64_t end) {
    const std::lock_guard lock(d_copy_mutex);
    const item_range uncopied{d_copied_end, d_published_end};
    if (std::min(end, uncopied.end) <= uncopied.begin)
        return;
    d_claimed_end = uncopied.end;
    for (ring& other : d_rings)
        if (other.copy_queue)
            copy(other.device == nullptr ? d_rings.front() : at(nullptr), other, uncopied);
    d_copied_end = uncopied.end;
}

/// Enqueues a copy of `items` between two ring buffers, and records it as a read of one and a write
/// to the other.
void edge::copy(ring& from, ring& to, item_range items) {
    gpu::queue& queue = *to.copy_queue;
    const size_t bytes = items.size() * d_item_bytes;
    wait_on(queue, from.ready, items);
    wait_on(queue, to.read_done, overwritten_by(items));
    queue.copy(address(to.device, items.begin), address(from.device, items.begin), bytes);
    const gpu::event_ptr copied = queue.record();
    to.ready.add(items, copied);
    from.read_done.add(items, copied);
    d_bytes_copied += bytes;
    const std::lock_guard lock(d_in_flight_mutex);
    to.copies_in_flight.push_back(copied);
}

/// Returns the end of the items of the oldest unfinished copy to the host's ring buffer, or
/// INT64_MAX if all such copies have finished.
int64_t edge::end_of_next_download() const {
    return oldest_unfinished(find(nullptr)->ready, all_items).value_or(all_items).end;
}

/// Returns where the next batch ends for a GPU reader on `device` that has read up to `first`.
int64_t edge::end_of_next_batch(gpu::device* device, int64_t first) const {
    const item_range write =
        oldest_unfinished(find(device)->ready, {first, all_items.end}).value_or(all_items);
    return write.begin > first ? write.begin : write.end;
}

/// Copies items between the writer's ring buffer and host memory, and waits for that.
void edge::copy_now(uint8_t* to, const uint8_t* from, item_range items) const {
    const size_t bytes = items.size() * d_item_bytes;
    if (gpu::device* device = d_rings.front().device) {
        const std::unique_ptr<gpu::queue> queue = device->make_queue();
        queue->copy(to, from, bytes);
        queue->record()->wait();
    } else {
        std::memcpy(to, from, bytes);
    }
}

void edge::read(item_range items, uint8_t* to) {
    drain();
    copy_now(to, address(d_rings.front().device, items.begin), items);
}

/// Copies `items` from host memory and publishes them, as the first of a new edge.
void edge::preload(item_range items, const uint8_t* from) {
    copy_now(address(d_rings.front().device, items.begin), from, items);
    publish(items, nullptr);
}

} // namespace gr::qec::stream
