#pragma once

// The priority queue of the local search, written for one warp. Entries are only appended, and each
// has a time that can change. A warp finds the least of 32 times in one step, so the queue is a
// tournament of two levels: the first 32 entries compete singly, and later ones in groups of 32.
// Most trees have so few entries that the second level is never used. The local search is the
// matcher that needs no table of distances: it grows a region around each detection event, through
// the graph.

#include "decode/matching/forest.h"
#include "gpu/warp_lanes.h"

namespace gr::qec::decode::matching {

/// Orders the entries by time, and by position where times are equal. It holds only the times, and
/// its user keeps what the entries stand for. All lanes must make each call together.
template <class Lanes>
class event_queue {
public:
    /// Returns the number of words that a queue of that many entries needs.
    QEC_HOST_DEVICE static constexpr size_t words_for(size_t max_entries) {
        return times_offset(max_entries) + max_entries;
    }

    /// `memory` has words_for(max_entries) words, which need not be initialised.
    QEC_HOST_DEVICE event_queue(uint32_t* memory, uint32_t max_entries)
        : d_leaders(memory), d_times_offset(times_offset(max_entries)) {}

    /// The number of entries, each of which has a time.
    QEC_HOST_DEVICE uint32_t size() const { return d_size; }
    /// The least time of any entry, or `never`.
    QEC_HOST_DEVICE uint32_t earliest() const { return d_earliest; }

    QEC_HOST_DEVICE void clear() {
        d_size = 0;
        d_earliest = never;
    }

    /// Gives a time to the entry that has just been taken, or appends an entry if `position` is
    /// size().
    QEC_HOST_DEVICE void schedule(uint32_t position, uint32_t time) {
        const bool is_new = position == d_size;
        gpu::on_leader<Lanes>([&] {
            if (position < group_size) {
                d_leaders[position] = time;
                return;
            }
            times()[position] = time;
            uint32_t& leader = d_leaders[leader_of(position)];
            if ((is_new && position % group_size == 0) || time < leader)
                leader = time;
        });
        d_size += is_new ? 1 : 0;
        d_earliest = time < d_earliest ? time : d_earliest;
    }

    /// Returns the position of the earliest entry, which must be scheduled again before any other
    /// call. Until then, earliest() is the least time of the other entries.
    QEC_HOST_DEVICE uint32_t take() {
        const uint32_t time = d_earliest;
        const uint32_t leader = find(d_leaders, leader_of(d_size - 1) + 1, time, d_earliest);
        if (leader < group_size)
            return leader;
        const uint32_t first = (leader - group_size + 1) * group_size;
        uint32_t rest_of_group = never;
        const uint32_t count = d_size - first < group_size ? d_size - first : group_size;
        const uint32_t position = first + find(times() + first, count, time, rest_of_group);
        gpu::on_leader<Lanes>([&] { d_leaders[leader] = rest_of_group; });
        d_earliest = rest_of_group < d_earliest ? rest_of_group : d_earliest;
        return position;
    }

    /// Brings forward to `now` every entry whose position `is_due` selects. No time is before that.
    template <class Predicate>
    QEC_HOST_DEVICE void wake(uint32_t now, Predicate is_due) {
        bool has_woken = false;
        for (uint32_t position = Lanes::rank(); position < d_size; position += Lanes::size) {
            if (is_due(position)) {
                times()[position] = now;
                d_leaders[leader_of(position)] = now;
                has_woken = true;
            }
        }
        d_earliest = Lanes::ballot(has_woken) != 0 ? now : d_earliest;
        Lanes::sync();
    }

private:
    static constexpr uint32_t group_size = 32;

    /// Returns the position at which an entry, or its group, competes in the tournament's first
    /// level.
    QEC_HOST_DEVICE static constexpr uint32_t leader_of(uint32_t position) {
        return position < group_size ? position : group_size - 1 + position / group_size;
    }
    QEC_HOST_DEVICE static constexpr uint32_t times_offset(uint32_t max_entries) {
        return leader_of(max_entries) + 1;
    }

    /// The time of each entry beyond the first group.
    QEC_HOST_DEVICE uint32_t* times() const { return d_leaders + d_times_offset; }

    /// Returns the first position of `minimum`, which is the smallest of those values, and sets
    /// `rest` to the smallest of the others.
    QEC_HOST_DEVICE static uint32_t find(const uint32_t* values, uint32_t count, uint32_t minimum,
                                         uint32_t& rest) {
        uint32_t lane_first = never;
        uint32_t lane_rest = never;
        QEC_KEEP_LOOP
        for (uint32_t at = Lanes::rank(); at < count; at += Lanes::size) {
            if (const uint32_t value = values[at]; value == minimum && lane_first == never)
                lane_first = at;
            else if (value < lane_rest)
                lane_rest = value;
        }
        const uint32_t first = Lanes::reduce_min(lane_first);
        rest = Lanes::reduce_min(lane_first != first && lane_first != never ? minimum : lane_rest);
        return first;
    }

    /// The times of the first group's entries, and then the least time of each later group.
    uint32_t* const d_leaders;
    const uint32_t d_times_offset;
    uint32_t d_size = 0;
    uint32_t d_earliest = never;
};

} // namespace gr::qec::decode::matching
