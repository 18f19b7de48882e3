#pragma once

#include <gnuradio/qec/gpu/detail/resident_code.h>
#include <gnuradio/qec/ring/call.h>

#include <cstring>
#include <vector>

namespace gr::qec::ring {

namespace detail {

class device_table;

template <class T>
std::vector<uint8_t> bytes_of(const T& object) {
    static_assert(std::is_trivially_copyable_v<T> && alignof(T) <= 256);
    std::vector<uint8_t> bytes(sizeof(T));
    std::memcpy(bytes.data(), &object, sizeof(T));
    return bytes;
}

} // namespace detail

/// make_resident_kernel(), in mailbox.h, makes one. Its fields are not public.
struct resident_kernel {
    gpu::detail::resident_code code;
    std::vector<uint8_t> object;
};

struct named_kernel {
    std::string name;
    resident_kernel kernel;
    /// The messages that its queue holds, rounded up to a power of two, and the size of the
    /// longest.
    uint32_t capacity = 64;
    uint32_t message_bytes = 64;
};

/// From a kernel's control block. While it runs, the counts are a few milliseconds old.
struct kernel_report {
    gpu::kernel_state state;
    uint64_t num_received;
    uint64_t num_sent;
    /// Sends that found a queue full.
    uint64_t num_pushed_back;
};

/// Resident kernels that message one another by name. It owns their queues, their control blocks
/// and the hash table on the device, and stops them when it goes.
class QEC_API routing_table {
public:
    class QEC_API builder {
    public:
        /// Throws std::invalid_argument for a name that is empty or taken.
        builder& add(named_kernel kernel);

        /// Throws std::invalid_argument if there is no kernel, or more than the device has room
        /// for.
        routing_table build(gpu::device& device) const;

    private:
        std::vector<named_kernel> d_kernels;
    };

    routing_table(routing_table&&) noexcept;
    routing_table& operator=(routing_table&&) noexcept;
    ~routing_table();

    void start();
    /// These wait for the end, and throw if a kernel has failed. Unread messages stay queued for
    /// the next start().
    void stop(const std::string& name);
    void stop();

    kernel_report report(const std::string& name) const;

private:
    explicit routing_table(std::unique_ptr<detail::device_table> table);

    std::unique_ptr<detail::device_table> d_table;
};

} // namespace gr::qec::ring
