#include "stream/edge.h"

#include "gpu/host_memory.h"
#include "util/portable.h"

#include <algorithm>

namespace gr::qec::stream {
namespace {

/// Bounds the events that a writer of small batches can have outstanding.
constexpr size_t most_copies_in_flight = 16;

/// A GPU's partitions share a ring.
place home_of(place where) { return where != nullptr ? &where->whole() : nullptr; }

void wait_on(gpu::queue& queue, const ledger& work, item_range items) {
    for (const ledger::entry& entry : work.touching(items))
        queue.wait(entry.finished);
}

void wait_here(const ledger& work, item_range items) {
    for (const ledger::entry& entry : work.touching(items))
        entry.finished->wait();
}

/// A failure has been reported by the block that met it.
void wait_ignoring_errors(const ledger& work) noexcept {
    for (const ledger::entry& entry : work.touching(all_items)) {
        try {
            entry.finished->wait();
        } catch (...) { // NOLINT(bugprone-empty-catch)
        }
    }
}

} // namespace

edge::edge(size_t item_bytes, size_t least_bytes, place writer, const std::vector<place>& readers)
    : d_item_bytes(item_bytes) {
    writer = home_of(writer);
    // Items that leave their writer's place go through the host's ring.
    std::vector<place> places{writer};
    for (place reader : readers)
        for (place visited : {home_of(reader) == writer ? writer : nullptr, home_of(reader)})
            if (std::ranges::count(places, visited) == 0)
                places.push_back(visited);

    size_t granule = gpu::page_bytes();
    place pinner = nullptr;
    for (place where : places) {
        if (where != nullptr) {
            granule = std::max(granule, where->properties().granule);
            pinner = where->is_cuda() ? where : pinner;
        }
    }
    d_ring_bytes = util::round_up(least_bytes, granule);
    d_capacity = static_cast<int64_t>(d_ring_bytes / item_bytes);

    for (place where : places) {
        ring& made = d_rings.emplace_back();
        made.where = where;
        made.memory = where != nullptr ? where->allocate_ring(d_ring_bytes)
                                       : gpu::allocate_host_ring(d_ring_bytes);
        if (where == nullptr && pinner != nullptr)
            made.pinned = pinner->pin(made.memory, 2 * d_ring_bytes);
        if (where != writer)
            made.copier = (where != nullptr ? where : writer)->make_queue();
    }
}

edge::~edge() { drain(); }

void edge::drain() noexcept {
    for (const ring& each : d_rings) {
        wait_ignoring_errors(each.ready);
        wait_ignoring_errors(each.read_done);
    }
}

void edge::keep_only_the_writers_ring() {
    drain();
    d_rings.resize(1);
}

const edge::ring* edge::find(place where) const {
    const auto found = std::ranges::find(d_rings, home_of(where), &ring::where);
    return found == d_rings.end() ? nullptr : &*found;
}

edge::ring& edge::at(place where) {
    return *std::ranges::find(d_rings, home_of(where), &ring::where);
}

uint8_t* edge::address(place where, int64_t item) const {
    const ring* found = find(where);
    if (found == nullptr)
        return nullptr;
    // An item may straddle the ring's end, so the ring need not be a multiple of its size.
    const auto size = static_cast<__int128_t>(d_ring_bytes);
    const __int128_t offset = (static_cast<__int128_t>(item) * d_item_bytes % size + size) % size;
    return found->memory.get() + static_cast<size_t>(offset);
}

item_range edge::overwritten_by(item_range items) const {
    return {all_items.begin, items.end - d_capacity};
}

void edge::before_read(gpu::queue& queue, item_range items) const {
    wait_on(queue, find(&queue.owner())->ready, items);
}

void edge::after_read(place where, item_range items, const gpu::event_ptr& finished) {
    at(where).read_done.add(items, finished);
}

void edge::before_write(gpu::queue& queue, item_range items) const {
    wait_on(queue, d_rings.front().read_done, overwritten_by(items));
}

void edge::before_host_read(item_range items) const { wait_here(find(nullptr)->ready, items); }

void edge::before_host_write(item_range items) {
    // Here, it does not delay the items of a source that waits for them in its work().
    std::ranges::for_each(d_rings, make_room_for_a_copy);
    wait_here(d_rings.front().read_done, overwritten_by(items));
}

void edge::publish(item_range items, const gpu::event_ptr& written) {
    ring& origin = d_rings.front();
    if (written)
        origin.ready.add(items, written);
    for (ring& other : d_rings)
        if (other.copier)
            copy(other.where == nullptr ? origin : at(nullptr), other, items);
}

void edge::make_room_for_a_copy(ring& to) {
    if (to.copies.size() == most_copies_in_flight) {
        to.copies.front()->wait();
        to.copies.pop_front();
    }
}

void edge::copy(ring& from, ring& to, item_range items) {
    make_room_for_a_copy(to);
    gpu::queue& queue = *to.copier;
    const size_t bytes = items.size() * d_item_bytes;
    wait_on(queue, from.ready, items);
    wait_on(queue, to.read_done, overwritten_by(items));
    queue.copy(address(to.where, items.begin), address(from.where, items.begin), bytes);
    const gpu::event_ptr& copied = to.copies.emplace_back(queue.record());
    to.ready.add(items, copied);
    from.read_done.add(items, copied);
    d_bytes_copied += bytes;
}

int64_t edge::end_of_next_landing() const {
    for (const ledger::entry& download : find(nullptr)->ready.touching(all_items)) {
        try {
            if (download.finished->wait_for({}))
                continue;
        } catch (...) { // NOLINT(bugprone-empty-catch): whoever waits for these items reports it
        }
        return download.items.end;
    }
    return INT64_MAX;
}

} // namespace gr::qec::stream
