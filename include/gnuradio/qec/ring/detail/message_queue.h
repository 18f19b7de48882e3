#pragma once

#include <gnuradio/qec/ring/detail/table_view.h>

namespace gr::qec::ring::detail {

/// A call that a graph or a resident kernel works on, apart from its dispatcher. Copies of the
/// request and the reply follow it.
struct alignas(64) desk : call {
    uint32_t is_finished;
    /// At a device dispatcher's host desk: one more than the function that is to run.
    uint32_t order;
};

/// A message, whose bytes follow. In lap n, `turn` is 2n while it is free and 2n + 1 while full.
struct alignas(16) cell {
    uint64_t turn;
    call* request;
    uint32_t sender;
    uint32_t num_bytes;
};

/// A kernel's bounded queue, for many senders and one reader, in device memory that starts as
/// zeros.
struct message_queue {
    struct ends {
        alignas(128) uint64_t tail;
        alignas(128) uint64_t head;
    };

    kernel_entry of;

    QEC_HOST_DEVICE size_t cell_bytes() const {
        return sizeof(cell) + size_t{of.message_bytes + 15} / 16 * 16;
    }
    size_t bytes() const { return sizeof(ends) + (cell_bytes() << of.capacity_bits); }

    QEC_HOST_DEVICE ends& counts() const { return *reinterpret_cast<ends*>(of.queue); }
    QEC_HOST_DEVICE uint64_t free_turn(uint64_t ticket) const {
        return 2 * (ticket >> of.capacity_bits);
    }
    QEC_HOST_DEVICE cell& cell_of(uint64_t ticket) const {
        const uint64_t index = ticket & ((uint64_t{1} << of.capacity_bits) - 1);
        return *reinterpret_cast<cell*>(of.queue + sizeof(ends) + index * cell_bytes());
    }

    /// False if the queue is full.
    QEC_HOST_DEVICE bool push(uint32_t sender, const void* data, uint32_t num_bytes,
                              call* request) const {
        uint64_t ticket = load_relaxed<scope::device>(counts().tail);
        do {
            if (acquire<scope::device>(cell_of(ticket).turn) < free_turn(ticket))
                return false;
        } while (!swap_if(counts().tail, ticket, ticket + 1));
        cell& mine = cell_of(ticket);
        mine.request = request;
        mine.sender = sender;
        mine.num_bytes = num_bytes;
        if (num_bytes > 0)
            memcpy(&mine + 1, data, num_bytes);
        release<scope::device>(mine.turn, free_turn(ticket) + 1);
        return true;
    }

    /// Null if that message has not come.
    QEC_HOST_DEVICE const cell* message_at(uint64_t ticket) const {
        const cell& at = cell_of(ticket);
        return acquire<scope::device>(at.turn) == free_turn(ticket) + 1 ? &at : nullptr;
    }

    QEC_HOST_DEVICE void pop(uint64_t ticket) const {
        release<scope::device>(cell_of(ticket).turn, free_turn(ticket) + 2);
    }
};

} // namespace gr::qec::ring::detail
