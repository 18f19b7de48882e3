// The shared-memory file of a shm or local ring. It has a header, and then a channel for each
// client: a pair of circular buffers, for requests and for replies.

#pragma once

#include "gpu/host_memory.h"
#include "ring/common/file_descriptor.h"

#include <gnuradio/qec/ring/detail/channel_port.h>

#include <chrono>
#include <string>
#include <vector>

namespace gr::qec::ring {

/// The largest slot that a channel may have.
constexpr uint32_t max_channel_slot_bytes = 512 << 10;

/// The file, as the server or one client has it open and mapped. Each of them holds a lock on one
/// byte of the file. The system releases the locks of a process that dies, so a lock shows that its
/// holder is alive. Failures throw std::invalid_argument.
class channel_file {
public:
    /// The server's stage of life. Clients may send only while it is `open`. While it is `closing`,
    /// the server still answers what was sent.
    enum phase : uint32_t { unready, open, closing, closed };

    /// The start of the file. Moving a field needs a new `file_version`.
    struct file_header {
        uint64_t magic;
        uint32_t version;
        uint32_t phase;
        detail::geometry shape;
        /// One more than the highest channel that a client has ever claimed.
        alignas(128) uint32_t num_used;

        /// What the next client of a channel must know about earlier ones: how many requests they
        /// began to write, and how many replies they read. Both count from `shape.first_count`.
        struct alignas(128) channel_counts {
            uint64_t num_begun;
            uint64_t num_read;
        };
        channel_counts channels[detail::max_channels];

        /// A futex that is 1 while the server wants to be woken for the next request.
        alignas(128) uint32_t doorbell;
    };

    /// Returns the path of the file for a shm ring's name. Throws unless the name is 1 to 200
    /// letters, digits, '-', '_' and '.'.
    static std::string path_of(const std::string& name);

    /// Removes this user's ring files whose servers have died, and returns their paths.
    static std::vector<std::string> remove_abandoned();

    /// Creates the file as its server, and replaces any that a dead server left. With an empty
    /// path, the file is anonymous.
    channel_file(const std::string& path, const detail::geometry& shape);
    /// Opens the file of a running server, as a client.
    explicit channel_file(const std::string& path);
    channel_file(const channel_file&) = delete;
    channel_file& operator=(const channel_file&) = delete;
    /// Releases the locks. A server also marks the file as closed, and removes it.
    ~channel_file();

    /// Returns a path by which this process can open the file again, even if it is anonymous.
    std::string path() const;
    file_header& header() const { return *reinterpret_cast<file_header*>(d_region.host()); }
    /// Returns the channels at the addresses by which `reader` reaches them.
    detail::channels_view seen_by(gpu::device& reader);

    /// Claims the lowest free channel for as long as this object lives, and returns its index.
    /// Throws if all are taken.
    uint32_t claim_channel();
    /// Tells a client whether the server still holds its lock.
    bool has_server() const;

    /// Lets the server sleep for at most `time`, or until a client calls ring_doorbell().
    void await_doorbell(std::chrono::nanoseconds time) const;
    /// Wakes the server if it sleeps in await_doorbell(). A client calls it after each request.
    void ring_doorbell() const {
        if (detail::load_relaxed(header().doorbell) != 0)
            wake_server();
    }

private:
    void create_named();
    /// Maps the whole file into `d_region`.
    void map();
    void wake_server() const;

    const std::string d_path;
    const bool d_is_server;
    file_descriptor d_file;
    detail::geometry d_shape{};
    gpu::shared_region d_region{nullptr, 0};
};

} // namespace gr::qec::ring
