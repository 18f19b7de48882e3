#pragma once

#include "blocks/ring_wiring.h"
#include "ring/client/caller.h"

namespace gr::qec {

/// The base of the blocks that make calls over a ring: that on their message port "ring", or that
/// of an endpoint.
class client_block : public stream::cpu_block {
protected:
    /// The ring's slots must hold a payload of that size.
    client_block(std::string endpoint, double timeout, size_t payload_bytes);

    /// During a run.
    ring::caller& caller() { return *d_caller; }

    void begin() override;

private:
    void acquire() final { clear_ring_edges(*this); }
    void end(bool is_complete) final;
    void open_caller(std::unique_ptr<ring::connection> connection);

    const std::string d_endpoint;
    const double d_timeout;
    const size_t d_payload_bytes;
    std::shared_ptr<transport_role> d_transport;
    std::optional<ring::caller> d_caller;
};

} // namespace gr::qec
