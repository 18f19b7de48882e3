// How work reaches code that runs apart from a dispatcher's loop: the in-flight slot that holds a
// worker's call, and the message queue of a persistent kernel.

#pragma once

#include <gnuradio/qec/ring/detail/table_view.h>

namespace gr::qec::ring::detail {

/// A call that a worker serves while its dispatcher goes on polling. The worker is a CUDA graph, a
/// persistent kernel or a host thread. A copy of the request and a buffer for the reply follow this
/// struct in memory.
struct alignas(64) inflight_slot : call {
    /// The worker sets this to 1 when the result is complete. The dispatcher then sends the reply.
    uint32_t is_finished;
    /// In the slot of a device dispatcher's host thread, this is one more than the index of the
    /// function to run. The thread resets it to 0 when it takes the call.
    uint32_t pending_function;
};

/// The header of one entry of a message_queue. The message's bytes follow it.
struct alignas(16) message_cell {
    /// In lap n of the queue, this is 2n while the cell is free, and 2n + 1 while it is full.
    uint64_t sequence;
    /// The call that comes with the message, or null.
    call* request;
    /// The index of the sending kernel, or `no_kernel` for the dispatcher.
    uint32_t sender;
    uint32_t num_bytes;
};

/// A persistent kernel's bounded queue, for many senders and one reader. Messages are numbered from
/// 0. A sender claims the next number with a compare-and-swap, fills that number's cell, and
/// publishes it through the cell's sequence number. The queue lives in device memory that starts as
/// zeros.
struct message_queue {
    /// The start of the queue's memory. `tail` is the number of the next message to be pushed, and
    /// `head` is where the reader saves its position between time slices.
    struct cursor_pair {
        alignas(128) uint64_t tail;
        alignas(128) uint64_t head;
    };

    /// The queue's address and sizes.
    kernel_entry entry;

    QEC_HOST_DEVICE size_t cell_bytes() const {
        return sizeof(message_cell) + size_t{entry.message_bytes + 15} / 16 * 16;
    }
    /// Returns the size of the memory that the whole queue needs.
    size_t bytes() const { return sizeof(cursor_pair) + (cell_bytes() << entry.capacity_bits); }

    QEC_HOST_DEVICE cursor_pair& cursors() const {
        return *reinterpret_cast<cursor_pair*>(entry.queue);
    }
    /// Returns the sequence number that a cell has while it is free for message `number`.
    QEC_HOST_DEVICE uint64_t free_sequence(uint64_t number) const {
        return 2 * (number >> entry.capacity_bits);
    }
    QEC_HOST_DEVICE message_cell& cell_of(uint64_t number) const {
        const uint64_t index = number & ((uint64_t{1} << entry.capacity_bits) - 1);
        return *reinterpret_cast<message_cell*>(entry.queue + sizeof(cursor_pair) +
                                                index * cell_bytes());
    }

    /// Appends a message, or returns false if the queue is full. The caller has checked that
    /// `num_bytes` fits a cell.
    QEC_HOST_DEVICE bool push(uint32_t sender, const void* data, uint32_t num_bytes,
                              call* request) const {
        uint64_t number = load_relaxed<scope::device>(cursors().tail);
        do {
            if (acquire<scope::device>(cell_of(number).sequence) < free_sequence(number))
                return false;
        } while (!compare_exchange(cursors().tail, number, number + 1));
        message_cell& claimed = cell_of(number);
        claimed.request = request;
        claimed.sender = sender;
        claimed.num_bytes = num_bytes;
        if (num_bytes > 0)
            memcpy(&claimed + 1, data, num_bytes);
        release<scope::device>(claimed.sequence, free_sequence(number) + 1);
        return true;
    }

    /// Returns the cell of message `number`, or null if that message has not arrived.
    QEC_HOST_DEVICE const message_cell* message_at(uint64_t number) const {
        const message_cell& found = cell_of(number);
        return acquire<scope::device>(found.sequence) == free_sequence(number) + 1 ? &found
                                                                                   : nullptr;
    }

    /// Frees the cell of message `number` for the next lap.
    QEC_HOST_DEVICE void pop(uint64_t number) const {
        release<scope::device>(cell_of(number).sequence, free_sequence(number) + 2);
    }
};

} // namespace gr::qec::ring::detail
