/*!
 * \file
 * \brief Persistent kernels of your own, and the mailboxes through which they exchange messages.
 */

#pragma once

#include <gnuradio/qec/ring/detail/message_queue.h>
#include <gnuradio/qec/ring/routing_table.h>

namespace gr::qec::ring {

namespace detail {
template <class Step>
struct kernel_body;
}

/// \brief A kernel's index in its routing table, or `none` for no kernel.
enum class kernel_id : uint32_t { none = detail::no_kernel };

/// \brief A view of the oldest message in a kernel's queue.
struct message {
    /// The message's bytes. They are aligned to 16 bytes, and valid until mailbox::pop().
    const void* data;
    uint32_t num_bytes;
    /// The kernel that sent the message, or `none` if the dispatcher did.
    kernel_id sender;
    /// The call that came with the message and waits for mailbox::finish(), or null.
    call* request;
};

/// \brief The outcome of mailbox::send(). Only `full` is worth trying again.
enum class send_result { sent, full, too_long, no_such_kernel };

/*!
 * \brief A persistent kernel's queue of messages, and its way to send to other kernels.
 *
 * Only the kernel's first thread may use it. Messages from one sender arrive in order.
 */
class mailbox {
public:
    /*!
     * \brief Looks at the oldest message, and leaves it in the queue.
     *
     * \param[out] oldest Receives the message, if there is one.
     * \return Whether there is a message.
     */
    QEC_HOST_DEVICE bool peek(message& oldest) const {
        const detail::message_cell* found = d_queue.message_at(d_head);
        if (found != nullptr)
            oldest = {found + 1, found->num_bytes, kernel_id{found->sender}, found->request};
        return found != nullptr;
    }

    /// \brief Removes the oldest message. Call it only after a peek() that found one.
    QEC_HOST_DEVICE void pop() { d_queue.pop(d_head++); }

    /*!
     * \brief Looks up a kernel in the routing table.
     *
     * \param name The kernel's name.
     * \return Its id, or `kernel_id::none` if the table has no such kernel.
     */
    QEC_HOST_DEVICE kernel_id find(const char* name) const {
        return kernel_id{d_table.find_kernel(name)};
    }

    /*!
     * \brief Copies a message into a kernel's queue, without waiting.
     *
     * If the queue is full, return from the step and try again in the next one.
     *
     * \param to The receiver.
     * \param data The bytes to send.
     * \param num_bytes Their number, which is at most the receiver's `message_bytes`.
     * \param request A call to pass on with the message, or null.
     * \return `sent`, or the reason why nothing was sent.
     */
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

    /// \brief Sends as the other overload does, but looks up the receiver by its name.
    [[nodiscard]] QEC_HOST_DEVICE send_result send(const char* name, const void* data,
                                                   uint32_t num_bytes, call* request = nullptr) {
        return send(find(name), data, num_bytes, request);
    }

    /*!
     * \brief Tells the dispatcher to send a call's reply.
     *
     * \param request A call that came with a message. Any kernel of the table may finish it, but
     * only once.
     */
    QEC_HOST_DEVICE static void finish(call& request) {
        detail::release<detail::scope::device>(
            static_cast<detail::inflight_slot&>(request).is_finished, 1);
    }

private:
    template <class Step>
    friend struct detail::kernel_body;

    /// Opens the mailbox of kernel `index`, with the read position and the counts that were last
    /// saved.
    QEC_HOST_DEVICE mailbox(const detail::table_view& table, uint32_t index)
        : d_table(table), d_index(index), d_queue{table.kernels[index]},
          d_head(d_queue.cursors().head),
          d_num_sent(detail::load_relaxed(d_queue.entry.control->num_sent)),
          d_num_pushed_back(detail::load_relaxed(d_queue.entry.control->num_pushed_back)) {}

    /// Stores the read position for the next time slice, and publishes the counts to the host.
    QEC_HOST_DEVICE void save() const {
        d_queue.cursors().head = d_head;
        detail::store_relaxed(d_queue.entry.control->num_received, d_head);
        detail::store_relaxed(d_queue.entry.control->num_sent, d_num_sent);
        detail::store_relaxed(d_queue.entry.control->num_pushed_back, d_num_pushed_back);
    }

    const detail::table_view& d_table;
    /// This kernel's index in the table.
    uint32_t d_index;
    detail::message_queue d_queue;
    /// The number of messages popped so far, which is also the number of the oldest one left.
    uint64_t d_head;
    uint64_t d_num_sent;
    /// The number of sends that found the receiver's queue full.
    uint64_t d_num_pushed_back;
};

namespace detail {

/// What a kernel_body is launched with: its table, its index there, and its step object on the
/// device.
struct kernel_arguments {
    table_view table;
    uint32_t index;
    void* object;
};

/// The body of a user's persistent kernel. It calls the step until the time slice is over.
template <class Step>
struct kernel_body {
    using arguments = kernel_arguments;
    static constexpr unsigned num_threads = std::max(1U, team_size_of<Step>);
    static constexpr unsigned max_blocks = max_persistent_kernels;

    QEC_HOST_DEVICE static void run(const arguments& args, time_slice& slice,
                                    uint8_t* /*scratch*/) {
        const gpu::team block = whole_block();
        Step& step = *static_cast<Step*>(args.object);
        mailbox box(args.table, args.index);
        while (!block.sync(block.rank == 0 && slice.is_over)) {
            if constexpr (team_size_of<Step> != 0)
                slice.after_poll(step(box, block));
            else
                slice.after_poll(step(box));
            if (block.rank == 0 && slice.poll_if_due())
                box.save();
        }
    }
};

} // namespace detail

/*!
 * \brief Compiles a persistent ("resident") kernel that calls your step over and over.
 *
 * The step is a trivially copyable type with one of these operators, marked QEC_HOST_DEVICE:
 *
 *     bool operator()(mailbox&);             // on one thread
 *     bool operator()(mailbox&, gpu::team);  // on `static constexpr unsigned num_threads`
 *
 * The operator returns whether it found work, and must not wait for another kernel. Call this
 * function in a .cu file. In a .cc file, the result runs only on the host back end.
 *
 * \param step The step object. It is copied to the device, and keeps its state there.
 * \return The kernel, to be put in a named_kernel.
 */
template <class Step, bool WithCuda = gpu::detail::can_launch_on_cuda>
resident_kernel make_resident_kernel(const Step& step) {
    return {gpu::detail::make_persistent_code<detail::kernel_body<Step>, WithCuda>(),
            detail::bytes_of(step)};
}

} // namespace gr::qec::ring
