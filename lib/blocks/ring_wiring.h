#pragma once

#include "ring/lane.h"
#include "stream/cpu_block.h"

#include <gnuradio/qec/blocks/ring_transport.h>

// The edges between ring blocks carry no messages. As a run starts, a transport follows them to its
// dispatchers, their handlers and its taps, and builds a ring::lane of what it finds.

namespace gr::qec {

constexpr const char* ring_port = "ring";
constexpr const char* calls_port = "calls";

/// A block that has no streams.
class lane_block : public stream::cpu_block {
protected:
    void acquire() override;
    void begin() override;

    /// For the constructor, with one of its input ports. The check runs when every block has
    /// started, and what it throws ends the flowgraph.
    void check_once_started(const char* port, std::function<void()> check);
    /// For errors that the flowgraph outlives.
    gpu::error_handler keeping_errors();

private:
    int work(int, gr_vector_const_void_star&, gr_vector_void_star&) final { return WORK_DONE; }

    const char* d_check_port = nullptr;
};

class handler_role {
public:
    virtual ~handler_role() = default;
    /// What it serves on a dispatcher of that kind.
    virtual std::vector<ring::function_plan> plans(bool is_host_dispatcher) = 0;
};

class dispatcher_role {
public:
    virtual ~dispatcher_role() = default;
    /// Throws if a transport has asked already in this run.
    virtual ring::dispatcher_plan plan() = 0;
    virtual void set_trace_buffer(std::shared_ptr<const ring::journal> trace_buffer) = 0;
};

class tap_role {
public:
    virtual ~tap_role() = default;
    virtual ring::tap_sizes sizes() const = 0;
    /// `has_ended` is set once the journals are complete.
    virtual void follow(const std::vector<std::shared_ptr<const ring::journal>>& trace_buffers,
                        std::shared_ptr<const std::atomic<bool>> has_ended) = 0;
};

class transport_role {
public:
    virtual ~transport_role() = default;
    virtual std::unique_ptr<ring::connection> open_connection() = 0;
    /// The lane serves until each client that has joined has left.
    virtual void join() = 0;
    virtual void leave() = 0;
};

/// For check_topology(), after which GNU Radio makes this run's edges. It never takes back those of
/// a flowgraph that has gone.
void clear_ring_edges(gr::block& block);

/// For start(): the blocks that this output port leads to.
std::vector<basic_block_sptr> downstream_blocks(gr::block& block, const char* port);

[[noreturn]] void throw_wrong_block(const gr::block& from, const basic_block& to,
                                    std::string_view expected);

template <class Role>
std::vector<std::shared_ptr<Role>> downstream_roles(gr::block& block, const char* port,
                                                    std::string_view expected) {
    std::vector<std::shared_ptr<Role>> roles;
    for (const basic_block_sptr& downstream : downstream_blocks(block, port))
        if (!roles.emplace_back(std::dynamic_pointer_cast<Role>(downstream)))
            throw_wrong_block(block, *downstream, expected);
    return roles;
}

/// A ring_transport over whatever `open` gives.
QEC_API ring_transport::sptr
make_ring_transport(std::function<std::unique_ptr<ring::transport>()> open,
                    const ring_transport_options& options);

} // namespace gr::qec
