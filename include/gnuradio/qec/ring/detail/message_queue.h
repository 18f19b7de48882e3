#pragma once

#include <gnuradio/qec/ring/detail/table_view.h>

namespace gr::qec::ring::detail {

/// A call that a graph or a resident kernel works on, apart from its dispatcher. Copies of the
/// request and the reply follow it.
struct alignas(64) inflight_slot : call {
    uint32_t is_finished;
    /// At a device dispatcher's host desk: one more than the function that is to run.
    uint32_t pending_function;
};

/// A message, whose bytes follow. In lap n, `turn` is 2n while it is free and 2n + 1 while full.
struct alignas(16) message_cell {
    uint64_t sequence;
    call* request;
    uint32_t sender;
    uint32_t num_bytes;
};

/// A kernel's bounded queue, for many senders and one reader, in device memory that starts as
/// zeros.
struct message_queue {
    struct cursor_pair {
        alignas(128) uint64_t tail;
        alignas(128) uint64_t head;
    };

    kernel_entry entry;

    QEC_HOST_DEVICE size_t cell_bytes() const {
        return sizeof(message_cell) + size_t{entry.message_bytes + 15} / 16 * 16;
    }
    size_t bytes() const { return sizeof(cursor_pair) + (cell_bytes() << entry.capacity_bits); }

    QEC_HOST_DEVICE cursor_pair& cursors() const {
        return *reinterpret_cast<cursor_pair*>(entry.queue);
    }
    QEC_HOST_DEVICE uint64_t free_sequence(uint64_t number) const {
        return 2 * (number >> entry.capacity_bits);
    }
    QEC_HOST_DEVICE message_cell& cell_of(uint64_t number) const {
        const uint64_t index = number & ((uint64_t{1} << entry.capacity_bits) - 1);
        return *reinterpret_cast<message_cell*>(entry.queue + sizeof(cursor_pair) +
                                                index * cell_bytes());
    }

    /// False if the queue is full.
    QEC_HOST_DEVICE bool push(uint32_t sender, const void* data, uint32_t num_bytes,
                              call* request) const {
        uint64_t number = load_relaxed<scope::device>(cursors().tail);
        do {
            if (acquire<scope::device>(cell_of(number).sequence) < free_sequence(number))
                return false;
        } while (!swap_if(cursors().tail, number, number + 1));
        message_cell& claimed = cell_of(number);
        claimed.request = request;
        claimed.sender = sender;
        claimed.num_bytes = num_bytes;
        if (num_bytes > 0)
            memcpy(&claimed + 1, data, num_bytes);
        release<scope::device>(claimed.sequence, free_sequence(number) + 1);
        return true;
    }

    /// Null if that message has not come.
    QEC_HOST_DEVICE const message_cell* message_at(uint64_t number) const {
        const message_cell& found = cell_of(number);
        return acquire<scope::device>(found.sequence) == free_sequence(number) + 1 ? &found
                                                                                   : nullptr;
    }

    QEC_HOST_DEVICE void pop(uint64_t number) const {
        release<scope::device>(cell_of(number).sequence, free_sequence(number) + 2);
    }
};

} // namespace gr::qec::ring::detail
