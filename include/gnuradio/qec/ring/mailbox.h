#pragma once

#include <gnuradio/qec/ring/detail/message_queue.h>
#include <gnuradio/qec/ring/routing_table.h>

namespace gr::qec::ring {

namespace detail {
template <class Step>
struct kernel_body;
}

/// A kernel's number in its routing table.
enum class kernel_id : uint32_t { none = detail::no_kernel };

struct message {
    /// Aligned to 16 bytes, and valid until pop().
    const void* data;
    uint32_t num_bytes;
    /// `none` if it is from the dispatcher.
    kernel_id sender;
    /// A call that waits for finish(), or null.
    call* request;
};

enum class send_result { sent, full, too_long, no_such_kernel };

/// A resident kernel's queue, and its way to the others'. Only the kernel's first thread may use
/// it. Messages from one sender arrive in order.
class mailbox {
public:
    /// Looks at the oldest message, if there is one, and leaves it in the queue.
    QEC_HOST_DEVICE bool peek(message& oldest) const {
        const detail::message_cell* found = d_queue.message_at(d_head);
        if (found != nullptr)
            oldest = {found + 1, found->num_bytes, kernel_id{found->sender}, found->request};
        return found != nullptr;
    }

    /// After a peek() that found a message.
    QEC_HOST_DEVICE void pop() { d_queue.pop(d_head++); }

    QEC_HOST_DEVICE kernel_id find(const char* name) const {
        return kernel_id{d_table.find_kernel(name)};
    }

    /// Never waits. If the queue is full, return from the step and try again in the next.
    [[nodiscard]] QEC_HOST_DEVICE send_result send(kernel_id to, const void* data,
                                                   uint32_t num_bytes, call* request = nullptr) {
        if (static_cast<uint32_t>(to) >= d_table.num_kernels)
            return send_result::no_such_kernel;
        const detail::message_queue queue{d_table.kernels[static_cast<uint32_t>(to)]};
        if (num_bytes > queue.entry.message_bytes)
            return send_result::too_long;
        const bool was_pushed = queue.push(d_index, data, num_bytes, request);
        ++(was_pushed ? d_num_sent : d_num_pushed_back);
        return was_pushed ? send_result::sent : send_result::full;
    }

    [[nodiscard]] QEC_HOST_DEVICE send_result send(const char* name, const void* data,
                                                   uint32_t num_bytes, call* request = nullptr) {
        return send(find(name), data, num_bytes, request);
    }

    /// Has the dispatcher send the reply. Any kernel of the table may finish a call, once.
    QEC_HOST_DEVICE static void finish(call& request) {
        detail::release<detail::scope::device>(
            static_cast<detail::inflight_slot&>(request).is_finished, 1);
    }

private:
    template <class Step>
    friend struct detail::kernel_body;

    QEC_HOST_DEVICE mailbox(const detail::table_view& table, uint32_t index)
        : d_table(table), d_index(index), d_queue{table.kernels[index]},
          d_head(d_queue.cursors().head),
          d_num_sent(detail::load_relaxed(d_queue.entry.control->num_sent)),
          d_num_pushed_back(detail::load_relaxed(d_queue.entry.control->num_pushed_back)) {}

    QEC_HOST_DEVICE void save() const {
        d_queue.cursors().head = d_head;
        detail::store_relaxed(d_queue.entry.control->num_received, d_head);
        detail::store_relaxed(d_queue.entry.control->num_sent, d_num_sent);
        detail::store_relaxed(d_queue.entry.control->num_pushed_back, d_num_pushed_back);
    }

    const detail::table_view& d_table;
    uint32_t d_index;
    detail::message_queue d_queue;
    uint64_t d_head;
    uint64_t d_num_sent;
    uint64_t d_num_pushed_back;
};

namespace detail {

struct kernel_arguments {
    table_view table;
    uint32_t index;
    void* object;
};

template <class Step>
struct kernel_body {
    using arguments = kernel_arguments;
    static constexpr unsigned num_threads = std::max(1U, team_size_of<Step>);
    static constexpr unsigned most_blocks = most_resident_kernels;

    QEC_HOST_DEVICE static void run(const arguments& args, shift& now, uint8_t* /*scratch*/) {
        const gpu::team block = whole_block();
        Step& step = *static_cast<Step*>(args.object);
        mailbox box(args.table, args.index);
        while (!block.sync(block.rank == 0 && now.is_over)) {
            if constexpr (team_size_of<Step> != 0)
                now.after_poll(step(box, block));
            else
                now.after_poll(step(box));
            if (block.rank == 0 && now.glance())
                box.save();
        }
    }
};

} // namespace detail

/*!
 * \brief Compiles a resident kernel that calls your step over and over.
 *
 * The step is a trivially copyable type with one of these, marked QEC_HOST_DEVICE:
 *
 *     bool operator()(mailbox&);             // on one thread
 *     bool operator()(mailbox&, gpu::team);  // on `static constexpr unsigned num_threads`
 *
 * It says whether it found work, and must not wait for another kernel. The object is copied to the
 * device, and keeps its state there. Call this in a .cu file; in a .cc file it serves the host back
 * end alone.
 */
template <class Step, bool WithCuda = gpu::detail::reaches_cuda>
resident_kernel make_resident_kernel(const Step& step) {
    return {gpu::detail::code_of<detail::kernel_body<Step>, WithCuda>(), detail::bytes_of(step)};
}

} // namespace gr::qec::ring
