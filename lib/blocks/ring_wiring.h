// How the blocks of the ring path find one another. They are connected like this:
//
// client -> ring_transport -> dispatcher -> handler, and ring_transport -> ring_tap.
//
// These edges join message ports, but carry no messages. As a run starts, the transport block
// follows them to its dispatchers, their handlers and its taps, and builds from what it finds the
// ring::runner that serves the ring. Blocks see one another through the `*_role` interfaces below.

#pragma once

#include "ring/runner.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/ring_transport.h>

namespace gr::qec {

/// The message port that connects clients to a transport, and a transport to dispatchers and taps.
constexpr const char* ring_port = "ring";
/// The message port that connects a dispatcher to its handlers.
constexpr const char* calls_port = "calls";

/// The base of the transport, dispatcher and handler blocks, which have no stream ports. A subclass
/// that overrides acquire() must call this class's too.
class ring_path_block : public stream::cpu_block {
protected:
    /// Clears what the last run left behind, and has the block end if the flowgraph fails.
    void acquire() override;
    /// Schedules the check that was given to check_once_started(), if any.
    void begin() override;

    /// Has `check` run in each run, once every block has started. What it throws ends the
    /// flowgraph. Call this from the constructor, with one of the block's input message ports,
    /// whose message handler it sets.
    void check_once_started(const char* port, std::function<void()> check);
    /// Returns a handler for errors that do not end the flowgraph. It logs the error and keeps it
    /// for qec::wait() to throw. The handler may outlive the block, and then does nothing.
    gpu::error_handler deferred_error_handler();

private:
    int work(int, gr_vector_const_void_star&, gr_vector_void_star&) final { return WORK_DONE; }

    /// The port that was given to check_once_started(), or null.
    const char* d_check_port = nullptr;
};

/// A handler block, as the dispatcher before it sees it.
class handler_role {
public:
    virtual ~handler_role() = default;
    /// Returns the functions that the block serves on a host dispatcher or on a device dispatcher.
    virtual std::vector<ring::function_plan> plans(bool is_host_dispatcher) = 0;
};

/// A dispatcher block, as the transport before it sees it.
class dispatcher_role {
public:
    virtual ~dispatcher_role() = default;
    /// Returns where the dispatcher runs and the functions of all its handlers. Throws
    /// std::invalid_argument if a transport has already asked in this run, because a dispatcher
    /// serves one ring.
    virtual ring::dispatcher_plan plan() = 0;
    /// Gives the block the buffer in which the running dispatcher keeps its counters.
    virtual void set_trace_buffer(std::shared_ptr<const ring::trace_buffer> trace_buffer) = 0;
};

/// A ring_tap block, as the transport before it sees it.
class tap_role {
public:
    virtual ~tap_role() = default;
    /// Returns how many bytes of each call's arguments and result the tap needs to have recorded.
    virtual ring::tap_sizes sizes() const = 0;
    /// Has the tap read the trace buffers of one ring, which has one for each dispatcher.
    /// `has_ended` is set once no more calls will be added to them.
    virtual void follow(const std::vector<std::shared_ptr<const ring::trace_buffer>>& trace_buffers,
                        std::shared_ptr<const std::atomic<bool>> has_ended) = 0;
};

/// A ring_transport block, as the client blocks before it see it.
class transport_role {
public:
    virtual ~transport_role() = default;
    /// Returns a new connection to the ring. It first starts the ring, if that has not yet
    /// happened.
    virtual std::unique_ptr<ring::connection> open_connection() = 0;
    /// Registers a client. The ring is served until every client that has joined has left.
    virtual void join() = 0;
    /// Unregisters a client, and stops the ring if it was the last. `is_complete` says whether the
    /// client reached the end of its streams.
    virtual void leave(bool is_complete) = 0;
};

/// A ring_transport block, as the decoding server sees it.
class ring_owner {
public:
    virtual ~ring_owner() = default;
    /// Has the dispatchers of later runs log at least that much of each call, even without a tap.
    virtual void keep_log(const ring::tap_sizes& sizes) = 0;
    /// Returns the runner, which lasts until the next run. Call it only once the ring has started.
    virtual ring::runner& runner() const = 0;
};

/// Removes the edges from the block's "ring" and "calls" ports. GNU Radio never removes those of a
/// flowgraph that has gone. Call this within check_topology(), after which GNU Radio makes the
/// edges of the new run.
void clear_ring_edges(gr::block& block);

/// Returns the blocks that the output message port `port` is connected to. The edges exist from
/// start() on.
std::vector<basic_block_sptr> downstream_blocks(gr::block& block, const char* port);

/// Throws std::invalid_argument, saying that `from` is connected to `to`, which is not what
/// `expected` describes, such as "a handler".
[[noreturn]] void throw_wrong_block(const gr::block& from, const basic_block& to,
                                    std::string_view expected);

/// Returns the blocks that the output message port `port` is connected to, each cast to `Role`.
/// Throws std::invalid_argument if one is not a `Role`, which the message describes as `expected`.
template <class Role>
std::vector<std::shared_ptr<Role>> downstream_roles(gr::block& block, const char* port,
                                                    std::string_view expected) {
    std::vector<std::shared_ptr<Role>> roles;
    for (const basic_block_sptr& downstream : downstream_blocks(block, port))
        if (!roles.emplace_back(std::dynamic_pointer_cast<Role>(downstream)))
            throw_wrong_block(block, *downstream, expected);
    return roles;
}

/// Makes a ring_transport block over the transport that `open` returns. `open` is called at once,
/// and again before each later run.
QEC_API ring_transport::sptr
make_ring_transport(std::function<std::unique_ptr<ring::transport>()> open,
                    const ring_transport_options& options);

} // namespace gr::qec
