#pragma once

#include <gnuradio/qec/ring/handler.h>
#include <gnuradio/qec/ring/mailbox.h>

namespace gr::qec::ring {

/// Returns the arguments. `mode` is "call", "block", "graph" or "kernel", else this throws
/// std::invalid_argument. `name` is that of the resident kernel, if there is one.
handler make_echo(const std::string& mode, unsigned num_workers, const std::string& name);

device_function echo_on_one_thread();

QEC_HOST_DEVICE inline void echo(call& request, const gpu::team& threads = {}) {
    const uint32_t num_bytes = request.num_arg_bytes;
    const uint8_t* from = request.args;
    uint8_t* to = request.result;
    // Both buffers are padded to whole words.
    for (uint32_t at = 8 * threads.rank; at < num_bytes; at += 8 * threads.size)
        *reinterpret_cast<uint64_t*>(to + at) = *reinterpret_cast<const uint64_t*>(from + at);
    if (threads.rank == 0)
        request.num_result_bytes = num_bytes;
}

struct echo_call {
    QEC_HOST_DEVICE void operator()(call& request) const { echo(request); }
};

struct echo_block {
    static constexpr unsigned num_threads = 128;

    QEC_HOST_DEVICE void operator()(call& request, gpu::team block) const { echo(request, block); }
};

/// For enqueue_each().
struct echo_graph_node {
    static constexpr unsigned num_items = 32;
    call* request;

    QEC_HOST_DEVICE void operator()(size_t item) const {
        echo(*request, {static_cast<unsigned>(item), num_items});
    }
};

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
