#pragma once

#include "stream/edge.h"
#include "stream/graph_state.h"

#include <gnuradio/block.h>

#include <functional>

namespace gr::qec::stream {

/// A qec block's part in its flowgraph: where it touches items, and its life cycle. GNU Radio hangs
/// when a block throws; here any step may throw, and the error ends the flowgraph.
class QEC_API block_lifecycle {
public:
    using step = std::function<void()>;

    /// A `ring_bytes` of 0 leaves the choice to others.
    explicit block_lifecycle(gr::block& owner, gpu::device* device = nullptr,
                             size_t ring_bytes = 0);
    block_lifecycle(const block_lifecycle&) = delete;
    block_lifecycle& operator=(const block_lifecycle&) = delete;
    virtual ~block_lifecycle();

    /// Null for a stock block.
    static block_lifecycle* of(const gr::block& block);

    gpu::device* device() const { return d_device; }
    size_t ring_bytes() const { return d_ring_bytes; }
    graph_state& graph() const { return *d_graph; }

    /// For check_topology(), where an exception reaches the caller.
    void join_flowgraph(const step& acquire);
    bool start(const step& begin);
    /// `end` is told whether the block reached the end of its streams.
    bool stop(const std::function<void(bool is_complete)>& end);
    bool has_begun() const { return d_has_begun; }

    /// For general_work(): what the call returns, unless it throws or the flowgraph is ending.
    int work(const std::function<int()>& call);

    /// Makes the flowgraph fail if the step throws.
    bool run_guarded(const step& action);

    /// A long wait asks this now and then.
    bool should_stop() const;

    /// On the block's thread, between calls: does ahead what would delay the next.
    virtual void on_idle() {}

protected:
    gr::block& d_owner;

private:
    /// Waits for the work that the block has enqueued.
    virtual void drain(bool /*is_complete*/) {}

    gpu::device* const d_device;
    const size_t d_ring_bytes;
    std::shared_ptr<graph_state> d_graph = std::make_shared<graph_state>();
    /// As the run started.
    std::string d_alias;
    bool d_has_joined = false;
    bool d_has_begun = false;
};

using member = block_lifecycle;

} // namespace gr::qec::stream
