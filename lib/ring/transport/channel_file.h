#pragma once

#include "gpu/host_memory.h"
#include "ring/transport/descriptor.h"

#include <gnuradio/qec/ring/detail/channel_port.h>

namespace gr::qec::ring {

constexpr uint32_t most_channel_slot_bytes = 512 << 10;

/// The memory of a set of channels, as the server or one client has it open. Each holds a lock on a
/// byte of the file, which the system takes back from a process that dies.
class channel_file {
public:
    enum phase : uint32_t { unready, open, closing, closed };

    struct file_header {
        uint64_t magic;
        uint32_t version;
        uint32_t phase;
        detail::geometry shape;
        alignas(128) uint32_t num_used;

        /// What the next client of a channel must know of the last: the requests that it began to
        /// write, and the replies that it read. Both count from `shape.first_count`.
        struct alignas(128) channel_counts {
            uint64_t num_begun;
            uint64_t num_read;
        };
        channel_counts channels[detail::max_channels];
    };

    /// Throws std::invalid_argument for a name that is not one word.
    static std::string path_of(const std::string& name);

    /// Makes the file, in place of a dead server's. With an empty path it has no name.
    channel_file(const std::string& path, const detail::geometry& shape);
    /// Opens a running server's.
    explicit channel_file(const std::string& path);
    channel_file(const channel_file&) = delete;
    channel_file& operator=(const channel_file&) = delete;
    ~channel_file();

    /// By which this process can open it again.
    std::string path() const;
    file_header& header() const { return *reinterpret_cast<file_header*>(d_region.host()); }
    detail::channels_view seen_by(gpu::device& reader);

    /// Takes the lowest free channel, for as long as this lives.
    uint32_t claim_channel();
    bool has_server() const;

private:
    void create_named();
    void map();

    const std::string d_path;
    const bool d_is_server;
    descriptor d_file;
    detail::geometry d_shape{};
    gpu::shared_region d_region{nullptr, 0};
};

} // namespace gr::qec::ring
