// The echo function, whose result is a copy of its arguments. It exists in every form that a
// handler can take, so that tests and benchmarks can measure each of them with no real work.

#pragma once

#include <gnuradio/qec/ring/handler.h>
#include <gnuradio/qec/ring/mailbox.h>

namespace gr::qec::ring {

/// Makes an echo handler. `mode` is "call" (inline, on one thread), "block" (on a thread block),
/// "graph" (as a CUDA graph) or "kernel" (in a persistent kernel, which is called `name`).
/// `num_workers` applies to the last two. Throws std::invalid_argument for any other mode.
handler make_echo(const std::string& mode, unsigned num_workers, const std::string& name);

/// Returns the echo as a device function for one thread.
device_function echo_on_one_thread();

/// Copies a call's arguments to its result. Each of `threads` copies a share.
QEC_HOST_DEVICE inline void echo(call& request, const gpu::team& threads = {}) {
    const uint32_t num_bytes = request.num_arg_bytes;
    const uint8_t* from = request.args;
    uint8_t* to = request.result;
    // Both buffers are padded to whole 8-byte words.
    for (uint32_t at = 8 * threads.rank; at < num_bytes; at += 8 * threads.size)
        *reinterpret_cast<uint64_t*>(to + at) = *reinterpret_cast<const uint64_t*>(from + at);
    if (threads.rank == 0)
        request.num_result_bytes = num_bytes;
}

/// The echo as a host function, or as a device function for one thread.
struct echo_call {
    QEC_HOST_DEVICE void operator()(call& request) const { echo(request); }
};

/// The echo as a device function for a whole thread block.
struct echo_block {
    static constexpr unsigned num_threads = 128;

    QEC_HOST_DEVICE void operator()(call& request, gpu::team block) const { echo(request, block); }
};

/// The echo as the body of a graph's kernel. gpu::enqueue_each() runs it for `num_items` items,
/// each of which copies a share.
struct echo_graph_node {
    static constexpr unsigned num_items = 32;
    call* request;

    QEC_HOST_DEVICE void operator()(size_t item) const {
        echo(*request, {static_cast<unsigned>(item), num_items});
    }
};

/// The echo as the step of a persistent kernel. It answers the call of the oldest message.
struct echo_step {
    QEC_HOST_DEVICE bool operator()(mailbox& box) const {
        message oldest{};
        if (!box.peek(oldest))
            return false;
        if (oldest.request != nullptr) {
            echo(*oldest.request);
            mailbox::finish(*oldest.request);
        }
        box.pop();
        return true;
    }
};

} // namespace gr::qec::ring
