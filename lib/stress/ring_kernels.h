// This file defines the code that the ring soak and the ring benchmarks run on a device. The
// function objects compile for the host back end too.

#pragma once

#include "gpu/device.h"

#include <gnuradio/qec/ring/mailbox.h>

namespace gr::qec::stress {

/// Scrambles 64 bits one-to-one, with the finaliser of the SplitMix64 generator.
QEC_HOST_DEVICE inline uint64_t mix64(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

/// A running hash of all the calls with one key. A call that is lost, repeated, torn or reordered
/// spoils every later result. The host and the device update it without atomics, so it is correct
/// only if the ring orders their calls.
struct alignas(128) call_chain {
    uint64_t hash;

    /// Adds one call to the hash, and returns the new hash.
    QEC_HOST_DEVICE uint64_t extend(uint32_t function_id, const uint64_t* args, size_t num_words) {
        uint64_t next = hash + function_id;
        for (size_t index = 0; index < num_words; ++index)
            next = mix64(next ^ args[index]);
        return hash = next;
    }
};

/// A ring function for one thread, which adds its call to the chain of the call's key. The result
/// has as many words as the arguments, and word i is the new hash plus i.
struct chained_call {
    /// An array of chains, indexed by key.
    call_chain* chains;

    QEC_HOST_DEVICE void operator()(ring::call& request) const {
        start(request);
        finish(request, {});
    }

    /// Extends the chain, and writes the result's length and first word. One thread calls this.
    QEC_HOST_DEVICE void start(ring::call& request) const {
        *reinterpret_cast<uint64_t*>(request.result) = chains[request.key()].extend(
            request.function_id, reinterpret_cast<const uint64_t*>(request.args),
            request.num_arg_bytes / sizeof(uint64_t));
        request.num_result_bytes = request.num_arg_bytes;
    }

    /// Writes the rest of the result. All of `threads` call this, after start().
    QEC_HOST_DEVICE static void finish(ring::call& request, gpu::team threads) {
        auto* result = reinterpret_cast<uint64_t*>(request.result);
        // The first words go to the last threads, which are furthest from the thread that polls the
        // ring.
        for (size_t index = threads.size - threads.rank;
             index < request.num_arg_bytes / sizeof(uint64_t); index += threads.size)
            result[index] = result[0] + index;
    }
};

/// Runs a chained_call on a whole thread block.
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

/// Runs a chained_call as a kernel in a graph. Give it to enqueue_each() with a count of 1.
struct chained_node {
    chained_call call;
    ring::call* request;

    QEC_HOST_DEVICE void operator()(size_t /*index*/) const { call(*request); }
};

/// Runs a chained_call in a persistent kernel. Each step serves the oldest request in the kernel's
/// mailbox, and returns whether there was one.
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

/// The step of one persistent kernel in a circle of kernels that pass numbers on. The first kernel
/// generates the numbers and takes them back. Every kernel checks that they arrive in order.
struct ping_pong_kernel {
    /// The name of the next kernel in the circle.
    char next[16];
    bool is_first;
    /// How many numbers the first kernel generates, and how many of them may travel at once.
    uint64_t count;
    uint64_t max_in_flight;
    /// A word in host memory, which is set to 1 if a number arrives out of order.
    uint32_t* order_error;
    /// How many numbers this kernel has generated and received so far. Both start at 0.
    uint64_t num_generated;
    uint64_t num_seen;

    /// Handles at most one received number and one new number, and returns whether it did either.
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

/// The two pages of host memory through which the shared-memory baseline exchanges data. In each
/// page the first word is a flag, and a slot of `slot_words` words begins at word `slot_offset`.
struct baseline_pages {
    static constexpr uint32_t slot_offset = 64;
    static constexpr uint32_t slot_words = 32;
    /// This request flag ends the kernel or thread that answers.
    static constexpr uint32_t exit_flag = ~0U;

    uint32_t* request;
    uint32_t* reply;
};

/// Launches a CUDA kernel that copies each new request flag to the reply page, until the flag is
/// exit_flag. With `has_slot`, it copies the slot before the flag.
void enqueue_baseline_kernel(gpu::queue& queue, baseline_pages pages, bool has_slot);

} // namespace gr::qec::stress
