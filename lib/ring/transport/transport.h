#pragma once

#include "gpu/device.h"
#include "ring/client/connection.h"

#include <gnuradio/qec/ring/counters.h>
#include <gnuradio/qec/ring/detail/channel_port.h>
#include <gnuradio/qec/ring/detail/slot_port.h>

namespace gr::qec::ring {

using arguments = std::vector<std::string>;

/// The moving of frames between a wire and its ring, for a thread that has the time.
class progress_loop {
public:
    virtual ~progress_loop() = default;

    /// Never waits. Says whether a frame moved.
    virtual bool make_progress() = 0;
    /// Sleeps at most that long, and less if it can tell that a frame has come.
    virtual void wait_for_frame(std::chrono::nanoseconds time) = 0;
};

/// A ring and the way into it, for one run. The calls come in the order in which they stand here.
class QEC_API transport {
public:
    transport() = default;
    transport(const transport&) = delete;
    transport& operator=(const transport&) = delete;
    virtual ~transport() = default;

    virtual detail::geometry shape() const = 0;
    /// A line of key=value.
    virtual std::string endpoint() const = 0;
    /// Those that it did not know.
    virtual arguments ignored_arguments() const { return {}; }

    /// For a client in this process.
    virtual std::unique_ptr<connection> open_connection() = 0;

    virtual bool may_block_in_connect() const { return false; }
    virtual void connect() {}

    /// For a sole dispatcher: the clients' own channels, if it has such. Nothing is launched then.
    virtual std::optional<detail::channels_view> channels(gpu::device& /*reader*/) { return {}; }
    virtual bool has_host_view() { return true; }
    /// Throws std::invalid_argument if the reader cannot reach the ring.
    virtual detail::slots_view slots(gpu::device& reader) = 0;

    /// For a sole host dispatcher, which turns it in place of launch(). May be null.
    virtual progress_loop* inline_progress_loop() { return nullptr; }
    /// Starts moving frames: flat out on that core, if there is one.
    virtual void launch(std::optional<unsigned> core) = 0;

    /// At any time.
    virtual void add_losses_to(counters& /*sum*/) const {}

    virtual void stop_accepting() {}
    /// Whether all that was taken in has been answered.
    virtual bool is_drained() const = 0;
    /// May also come while connect() blocks.
    virtual void disconnect() = 0;
};

/// "local", or a provider by its name or path. Throws std::invalid_argument if it cannot be found
/// or refuses the arguments.
QEC_API std::unique_ptr<transport> open_transport(const std::string& provider,
                                                  const arguments& args);

QEC_API std::unique_ptr<transport> open_udp(const arguments& args);
QEC_API std::unique_ptr<transport> open_shm(const arguments& args);
std::unique_ptr<transport> open_local(const arguments& args);

} // namespace gr::qec::ring
