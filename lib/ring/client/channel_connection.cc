// A client's connection to a shm or local ring. The client claims one channel of the ring's shared
// file, writes requests to its slots, and polls for the replies.
//
// A channel outlives its clients. Each client records in the file how far it got, so that the next
// one can carry on from there even if this one dies.

#include "ring/client/connection.h"
#include "ring/common/channel_file.h"

namespace gr::qec::ring {
namespace {

/// The connection over one channel, which it holds until it is destroyed.
class channel_connection final : public connection {
public:
    explicit channel_connection(const std::string& path)
        : d_file(path), d_ring(d_file.seen_by(gpu::host_device())),
          d_channel(d_file.claim_channel()), d_counts(d_file.header().channels[d_channel]),
          d_sent(position_after(d_counts.num_begun)), d_read(position_after(d_counts.num_read)),
          d_first_request(d_sent.count), d_reply(d_ring.shape.buffer_bytes()) {
        // The previous client may have died while it wrote a frame, whose words must not be
        // mistaken for ours. An empty frame replaces it.
        if (d_sent.count == d_read.count)
            return;
        const detail::position last = position_after(d_counts.num_begun - 1);
        uint64_t* slot = d_ring.request(d_channel, last.slot);
        if (!detail::stamped::is_of_lap(detail::stamped::poll_word(slot), last.lap))
            detail::stamped::write(slot, last.lap, slot_bytes(), d_reply.data(), 0);
    }

    const detail::geometry& shape() const override { return d_ring.shape; }
    uint32_t window() const override { return d_ring.shape.num_slots; }

    bool try_send(std::span<const uint8_t> frame) override {
        // Replies to the previous client still occupy slots, until they are read and discarded.
        if (d_read.count < d_first_request)
            read_next();
        if (d_sent.count - d_read.count == window() ||
            detail::load_relaxed(d_file.header().phase) != channel_file::open)
            return false;
        detail::store_relaxed(d_counts.num_begun, d_sent.count + 1 - d_ring.shape.first_count);
        detail::stamped::write(d_ring.request(d_channel, d_sent.slot), d_sent.lap, slot_bytes(),
                               frame.data(), frame.size());
        d_sent.advance(window());
        d_file.ring_doorbell();
        return true;
    }

    std::span<const uint8_t> try_receive() override {
        for (uint32_t length; (length = read_next()) != detail::no_frame;)
            if (length > 0 && d_read.count > d_first_request)
                return {d_reply.data(), std::min(length, slot_bytes())};
        return {};
    }

    std::optional<std::string> failure_reason() override {
        const bool has_server = d_file.has_server();
        if (detail::load_relaxed(d_file.header().phase) == channel_file::closed)
            return "its server has stopped";
        return has_server ? std::nullopt : std::optional("its server has died");
    }

private:
    uint32_t slot_bytes() const { return d_ring.shape.slot_bytes; }

    /// Copies the next reply to `d_reply` and returns its length, or returns `no_frame` if it has
    /// not arrived. A length of 0 means that the server dropped the request.
    uint32_t read_next() {
        if (d_read.count == d_sent.count)
            return detail::no_frame;
        const uint64_t* slot = d_ring.reply(d_channel, d_read.slot);
        const uint64_t polled = detail::stamped::poll_word(slot);
        const uint32_t length =
            detail::stamped::is_of_lap(polled, d_read.lap)
                ? detail::stamped::read(slot, polled, slot_bytes(), d_reply.data())
                : detail::no_frame;
        if (length != detail::no_frame) {
            d_read.advance(window());
            detail::store_relaxed(d_counts.num_read, d_read.count - d_ring.shape.first_count);
        }
        return length;
    }

    /// Returns the position of the frame that follows the channel's first `num_frames`.
    detail::position position_after(uint64_t num_frames) const {
        return detail::position::of(d_ring.shape.first_count + num_frames, d_ring.shape.num_slots);
    }

    channel_file d_file;
    const detail::channels_view d_ring;
    const uint32_t d_channel;
    /// This channel's progress, in the shared file.
    channel_file::file_header::channel_counts& d_counts;
    /// The position of the next request to write.
    detail::position d_sent;
    /// The position of the next reply to read.
    detail::position d_read;
    /// The number of this client's first request. Earlier replies belong to a previous client.
    const uint64_t d_first_request;
    std::vector<uint8_t> d_reply;
};

} // namespace

std::unique_ptr<connection> connect_channel(const std::string& path) {
    return std::make_unique<channel_connection>(path);
}

} // namespace gr::qec::ring
