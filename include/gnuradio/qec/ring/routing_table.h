/*!
 * \file
 * \brief A table of named persistent kernels that exchange messages, with or without a ring.
 */

#pragma once

#include <gnuradio/qec/gpu/detail/persistent_code.h>
#include <gnuradio/qec/ring/call.h>

#include <cstring>
#include <vector>

namespace gr::qec::ring {

namespace detail {

class device_table;

/// Copies an object's bytes, so that it can be uploaded to a device without knowing its type.
template <class T>
std::vector<uint8_t> bytes_of(const T& object) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);
    std::vector<uint8_t> bytes(sizeof(T));
    std::memcpy(bytes.data(), &object, sizeof(T));
    return bytes;
}

} // namespace detail

/*!
 * \brief A compiled persistent ("resident") kernel, with the initial state of its step object.
 *
 * make_resident_kernel(), in mailbox.h, makes one. Its fields are not public.
 */
struct resident_kernel {
    gpu::detail::persistent_code code;
    std::vector<uint8_t> object;
};

/// \brief A persistent kernel, with the name that others send to and the size of its queue.
struct named_kernel {
    std::string name;
    resident_kernel kernel;
    /// The number of messages that its queue holds. It is rounded up to a power of two.
    uint32_t capacity = 64;
    /// The size of the longest message that its queue takes.
    uint32_t message_bytes = 64;
};

/*!
 * \brief A kernel's state and its counts of messages.
 *
 * While the kernel runs, the counts are a few milliseconds old.
 */
struct kernel_report {
    gpu::kernel_state state;
    /// The messages that the kernel has popped from its queue.
    uint64_t num_received;
    /// The messages that the kernel has put in queues.
    uint64_t num_sent;
    /// The sends of this kernel that found the receiver's queue full.
    uint64_t num_pushed_back;
};

/*!
 * \brief A set of persistent kernels that send messages to one another by name.
 *
 * The table owns their queues, their control blocks, and the hash table of their names on the
 * device. Its destructor stops the kernels.
 */
class QEC_API routing_table {
public:
    /// \brief Collects the kernels of a routing_table.
    class QEC_API builder {
    public:
        /*!
         * \brief Adds a kernel.
         *
         * \param kernel The kernel, with its name and the size of its queue.
         * \return This builder.
         * \throws std::invalid_argument if the name is empty or already taken.
         */
        builder& add(named_kernel kernel);

        /*!
         * \brief Allocates the table and the queues. No kernel is started yet.
         *
         * \param device The device on which the kernels will run.
         * \return The table.
         * \throws std::invalid_argument if there is no kernel, if there are more than the device
         * can run, or if a queue would be empty or larger than 1 GiB.
         */
        routing_table build(gpu::device& device) const;

    private:
        std::vector<named_kernel> d_kernels;
    };

    routing_table(routing_table&&) noexcept;
    routing_table& operator=(routing_table&&) noexcept;
    ~routing_table();

    /// \brief Starts all kernels that are not running.
    void start();
    /*!
     * \brief Stops one kernel, and waits for it to end.
     *
     * Its unread messages stay queued for the next start(). If the kernel has failed, this throws
     * its error.
     *
     * \param name The kernel's name.
     * \throws std::invalid_argument if there is no kernel of that name.
     */
    void stop(const std::string& name);
    /// \brief Stops all kernels, in the same way.
    void stop();

    /*!
     * \brief Reads a kernel's state and counts, whether or not it is running.
     *
     * \param name The kernel's name.
     * \throws std::invalid_argument if there is no kernel of that name.
     */
    kernel_report report(const std::string& name) const;

private:
    explicit routing_table(std::unique_ptr<detail::device_table> table);

    std::unique_ptr<detail::device_table> d_table;
};

} // namespace gr::qec::ring
