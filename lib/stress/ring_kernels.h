#pragma once

#include "gpu/device.h"

#include <gnuradio/qec/ring/mailbox.h>

// What the ring's soak and benchmarks run on a device.

namespace gr::qec::stress {

/// SplitMix64's finaliser.
QEC_HOST_DEVICE inline uint64_t mixed(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/// A hash of all of one key's calls so far, so one that is lost, doubled, torn or early spoils
/// every later result. Host and device use it without atomics: the ring must order them.
struct alignas(128) call_chain {
    uint64_t hash;

    QEC_HOST_DEVICE uint64_t extend(uint32_t function_id, const uint64_t* args, size_t num_words) {
        uint64_t next = hash + function_id;
        for (size_t index = 0; index < num_words; ++index)
            next = mixed(next ^ args[index]);
        return hash = next;
    }
};

/// The result is as long as the arguments, and counts up from the hash.
struct chained_call {
    call_chain* chains;

    QEC_HOST_DEVICE void operator()(ring::call& request) const {
        start(request);
        finish(request, {});
    }

    QEC_HOST_DEVICE void start(ring::call& request) const {
        *reinterpret_cast<uint64_t*>(request.result) = chains[request.key()].extend(
            request.function_id, reinterpret_cast<const uint64_t*>(request.args),
            request.num_arg_bytes / sizeof(uint64_t));
        request.num_result_bytes = request.num_arg_bytes;
    }

    QEC_HOST_DEVICE static void finish(ring::call& request, gpu::team threads) {
        auto* result = reinterpret_cast<uint64_t*>(request.result);
        // The last threads first, which are furthest from the one that polls.
        for (size_t index = threads.size - threads.rank;
             index < request.num_arg_bytes / sizeof(uint64_t); index += threads.size)
            result[index] = result[0] + index;
    }
};

struct chained_block {
    static constexpr unsigned num_threads = 96;
    chained_call call;

    QEC_HOST_DEVICE void operator()(ring::call& request, gpu::team block) const {
        if (block.rank == block.size - 1)
            call.start(request);
        block.sync();
        chained_call::finish(request, block);
    }
};

/// For enqueue_each(), once.
struct chained_node {
    chained_call call;
    ring::call* request;

    QEC_HOST_DEVICE void operator()(size_t /*index*/) const { call(*request); }
};

struct chained_step {
    chained_call call;

    QEC_HOST_DEVICE bool operator()(ring::mailbox& box) const {
        ring::message oldest{};
        if (!box.peek(oldest))
            return false;
        call(*oldest.request);
        ring::mailbox::finish(*oldest.request);
        box.pop();
        return true;
    }
};

/// One of a circle of kernels that pass numbers on. The first makes them, and takes them back.
struct passer {
    char next[16];
    bool is_first;
    uint64_t count;
    uint64_t max_in_flight;
    /// In host memory: set if a number comes out of order.
    uint32_t* order_error;
    uint64_t num_generated;
    uint64_t num_seen;

    QEC_HOST_DEVICE bool operator()(ring::mailbox& box) {
        bool has_moved = false;
        if (ring::message oldest{}; box.peek(oldest)) {
            const uint64_t number = *static_cast<const uint64_t*>(oldest.data);
            has_moved =
                is_first || box.send(next, &number, sizeof(number)) == ring::send_result::sent;
            if (has_moved && number != num_seen++)
                gpu::detail::release(*order_error, 1);
            if (has_moved)
                box.pop();
        }
        if (is_first && num_generated < count && num_generated - num_seen < max_in_flight &&
            box.send(next, &num_generated, sizeof(num_generated)) == ring::send_result::sent) {
            ++num_generated;
            has_moved = true;
        }
        return has_moved;
    }
};

/// A floor's two pages of host memory. The flag is the first word, and the slot is at `slot_at`.
struct baseline_pages {
    static constexpr uint32_t slot_offset = 64;
    static constexpr uint32_t slot_words = 32;
    static constexpr uint32_t exit_flag = ~0U;

    uint32_t* request;
    uint32_t* reply;
};

/// Launches a kernel that returns each new flag, and with `has_slot` the slot before it.
void enqueue_baseline_kernel(gpu::queue& queue, baseline_pages pages, bool has_slot);

} // namespace gr::qec::stress
