// The interface of a transport, which carries frames between clients and the ring that dispatchers
// poll, and the functions that open one.

#pragma once

#include "gpu/device.h"
#include "ring/client/connection.h"

#include <gnuradio/qec/ring/counters.h>
#include <gnuradio/qec/ring/detail/channel_port.h>
#include <gnuradio/qec/ring/detail/slot_port.h>

namespace gr::qec::ring {

/// A provider's command-line arguments, such as "--port=5000".
using arguments = std::vector<std::string>;

/// The work of moving frames between a transport's clients and its ring. A thread that polls anyway
/// can do it, so that the transport needs no thread of its own.
class progress_loop {
public:
    virtual ~progress_loop() = default;

    /// Moves frames in both directions without waiting, and returns whether any moved.
    virtual bool make_progress() = 0;
    /// Sleeps for at most `time`, and less if it can tell that a request has arrived.
    virtual void wait_for_frame(std::chrono::nanoseconds time) = 0;
};

/// A ring, and the way by which clients reach it, for one run. Its owner calls the functions in the
/// order in which they are declared, unless a comment says otherwise.
class QEC_API transport {
public:
    transport() = default;
    transport(const transport&) = delete;
    transport& operator=(const transport&) = delete;
    virtual ~transport() = default;

    /// Returns the number and size of the ring's slots.
    virtual detail::geometry shape() const = 0;
    /// Returns the line of key=value words that tells clients how to connect.
    virtual std::string endpoint() const = 0;
    /// Returns the arguments that the provider did not recognise.
    virtual arguments ignored_arguments() const { return {}; }

    /// Opens a connection for a client in this process.
    virtual std::unique_ptr<connection> open_connection() = 0;

    /// Returns whether connect() must be called, on a thread that can afford to block.
    virtual bool may_block_in_connect() const { return false; }
    /// Establishes the link to the peer, for which it may wait without limit.
    virtual void connect() {}

    /// Returns the clients' own channels as `reader` reaches them, if the transport has channels. A
    /// sole dispatcher can poll them directly, and launch() is then not called.
    virtual std::optional<detail::channels_view> channels(gpu::device& /*reader*/) { return {}; }
    /// Lets the thread that reads the clients' requests sleep while it has none. `time` is what its
    /// backoff suggests. A transport whose clients can wake the thread may make it sleep longer.
    virtual void await_request(std::chrono::nanoseconds time) { std::this_thread::sleep_for(time); }
    /// Returns whether the host can reach the ring of slots.
    virtual bool has_host_view() { return true; }
    /// Returns the ring of slots at the addresses by which `reader` reaches it. Throws
    /// std::invalid_argument if that device cannot reach it.
    virtual detail::slots_view slots(gpu::device& reader) = 0;

    /// Returns the loop that a sole host dispatcher can drive instead of calling launch(), or null
    /// if the transport does not allow that.
    virtual progress_loop* inline_progress_loop() { return nullptr; }
    /// Starts moving frames in the background. Given a CPU core, our transports spin on it.
    virtual void launch(std::optional<unsigned> core) = 0;

    /// Adds the frames that the transport has lost to `sum`. It may be called at any time.
    virtual void add_losses_to(counters& /*sum*/) const {}

    /// Stops taking new requests. Those that have already arrived are still served.
    virtual void stop_accepting() {}
    /// Returns whether every request that was taken has been answered.
    virtual bool is_drained() const = 0;
    /// Stops moving frames. It may also be called while connect() blocks on another thread.
    virtual void disconnect() = 0;
};

/// Opens the transport "local", or that of a provider given by its name or path. Throws
/// std::invalid_argument if the provider cannot be found or refuses the arguments.
QEC_API std::unique_ptr<transport> open_transport(const std::string& provider,
                                                  const arguments& args);

/// Opens a transport that takes one frame in each UDP datagram.
QEC_API std::unique_ptr<transport> open_udp(const arguments& args);
/// Opens a transport over a named file in shared memory, which other processes can connect to.
QEC_API std::unique_ptr<transport> open_shm(const arguments& args);
/// Opens a transport over anonymous shared memory, for clients in this process.
std::unique_ptr<transport> open_local(const arguments& args);

} // namespace gr::qec::ring
