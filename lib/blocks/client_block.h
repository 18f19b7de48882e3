// The base class that the ring_client and remote_decoder blocks share.

#pragma once

#include "blocks/endpoint_clients.h"
#include "blocks/ring_wiring.h"
#include "ring/client/caller.h"

namespace gr::qec {

/// A CPU block that makes calls over a ring. It connects when a run starts and disconnects when the
/// run ends. The ring is either that of the ring_transport block on its message port "ring", or the
/// one at an endpoint, which may be in another process.
class client_block : public stream::cpu_block {
protected:
    /// An empty `endpoint` selects the message port. `timeout` is the number of seconds to wait for
    /// a reply, and must be above 0. `payload_bytes` is the size of request or result that the
    /// ring's slots must be able to hold.
    client_block(std::string endpoint, double timeout, size_t payload_bytes);

    /// Returns the object that sends requests and receives replies. It exists only during a run.
    ring::caller& caller() { return *d_caller; }

    /// Connects to the ring. Throws std::invalid_argument unless there is exactly one ring, and its
    /// slots are large enough. A subclass that overrides this must call it first.
    void begin() override;
    /// A subclass that overrides one of these two must call it.
    void acquire() override;
    void end(bool is_complete) override;

    /// Returns the ring::ring_name() of the block's ring, or nothing if no endpoint leads there.
    /// That of a ring_transport block is known only from begin() on.
    std::optional<std::string> ring_name() const;

private:
    void open_caller(std::unique_ptr<ring::connection> connection);

    const std::string d_endpoint;
    const double d_timeout;
    const size_t d_payload_bytes;
    /// The transport block that this client has joined. It is null between runs, and with an
    /// endpoint.
    std::shared_ptr<transport_role> d_transport;
    /// This run's endpoint clients. A block with an endpoint joins them once it has connected.
    std::shared_ptr<endpoint_clients> d_endpoint_clients;
    std::optional<ring::caller> d_caller;
};

} // namespace gr::qec
