// The shm and local transports, whose clients each write to a channel of their own in shared
// memory. A sole dispatcher polls those channels directly. For several dispatchers, a forwarding
// thread merges the channels into one ring of slots, which puts all calls in one order.

#include "ring/common/channel_file.h"
#include "ring/transport/forwarding_transport.h"

#include <fmt/format.h>

namespace gr::qec::ring {
namespace {

/// The server's end of the channels. It owns their file.
class channel_transport final : public forwarding_transport {
public:
    /// With an empty name, the file is anonymous, and only this process can connect.
    channel_transport(const provider_options& options, const std::string& name)
        : forwarding_transport(options), d_name(name),
          d_file(name.empty() ? "" : channel_file::path_of(name), shape()),
          d_channels(d_file.seen_by(gpu::host_device())), d_origins(shape().num_slots) {
        d_state.begin(shape());
    }
    ~channel_transport() override { forwarding_transport::disconnect(); }

    std::string endpoint() const override {
        return d_name.empty() ? "transport=local" : "transport=shm name=" + d_name;
    }

    std::unique_ptr<connection> open_connection() override {
        return connect_channel(d_file.path());
    }

    std::optional<detail::channels_view> channels(gpu::device& reader) override {
        return d_file.seen_by(reader);
    }

    void stop_accepting() override {
        detail::release(d_file.header().phase, channel_file::closing);
    }

    bool is_drained() const override {
        // A request has been answered when the reply in its slot is stamped with the same lap,
        // which counts the passes through the ring's slots.
        const auto stamp_of = [](const uint64_t* slot) {
            return detail::stamped::lap_mark_of(detail::load_relaxed(*slot));
        };
        for (uint32_t channel = 0; channel < detail::max_channels; ++channel)
            for (uint32_t slot = 0; slot < shape().num_slots; ++slot)
                if (stamp_of(d_channels.request(channel, slot)) !=
                    stamp_of(d_channels.reply(channel, slot)))
                    return false;
        return forwarding_transport::is_drained();
    }

private:
    /// The channel, and the position in it, from which a forwarded request came.
    struct origin {
        uint32_t channel;
        detail::position at;
    };

    detail::poll_result receive(uint32_t slot, uint8_t* frame) override {
        const detail::poll_result found = d_port.poll(frame, true);
        if (found.length != detail::no_frame) {
            d_origins[slot] = {found.source, d_port.cursor(found.source)};
            d_port.cursor(found.source).advance(shape().num_slots);
        }
        return found;
    }

    bool send(uint32_t slot, uint8_t* reply, uint32_t length) override {
        d_port.answer(d_origins[slot].channel, d_origins[slot].at, reply, length);
        return true;
    }

    /// Short sleeps are not worth a system call by the client.
    void await_frame(std::chrono::nanoseconds time) override {
        time < long_sleep ? std::this_thread::sleep_for(time) : d_file.await_doorbell(time);
    }

    const std::string d_name;
    channel_file d_file;
    const detail::channels_view d_channels;
    detail::channel_state d_state{};
    const detail::channel_port d_port{d_channels, d_state};
    /// The origin of the request in each slot of the merged ring, to which its reply goes.
    std::vector<origin> d_origins;
};

} // namespace

std::unique_ptr<transport> open_shm(const arguments& args) {
    // A ring without a --name is named after the process and this count.
    static std::atomic<unsigned> num_opened{0};
    const provider_options options = *parse_provider_options("shm", args);
    return std::make_unique<channel_transport>(
        options, options.name.value_or(fmt::format("{}-{}", getpid(), num_opened++)));
}

std::unique_ptr<transport> open_local(const arguments& args) {
    return std::make_unique<channel_transport>(*parse_provider_options("local", args), "");
}

} // namespace gr::qec::ring
