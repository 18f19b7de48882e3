#pragma once

#include "stream/cuda_buffer.h"
#include "stream/log.h"

#include <functional>

namespace gr::qec::stream {

/// The base of our blocks that make one item for each that they take, such as sources and sinks.
/// GNU Radio hangs when a block throws; here any step may throw, and the error ends the flowgraph.
class block : virtual public gr::block, public port_owner {
public:
    bool check_topology(int num_inputs, int num_outputs) final;
    bool start() final;
    bool stop() final;
    int general_work(int num_items, gr_vector_int& num_available, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) final;

    int fixed_rate_ninput_to_noutput(int num_inputs) override;
    int fixed_rate_noutput_to_ninput(int num_outputs) override;

    place where() const override { return nullptr; }
    size_t ring_bytes() const override { return 0; }

protected:
    block();

    /// Takes resources. An exception reaches the caller of start().
    virtual void acquire() {}
    /// On the block's thread, after every block of the flowgraph has acquired.
    virtual void begin() {}
    /// As gr::sync_block::work().
    virtual int work(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;
    /// `is_complete` is false if the block was stopped, or the flowgraph failed before its input
    /// ended.
    virtual void end(bool /*is_complete*/) {}

    /// A long wait asks this now and then.
    bool should_stop() const;
    std::function<bool()> stop_check() const {
        return [this] { return should_stop(); };
    }

    graph_state& graph() const { return *d_graph; }

private:
    // What gpu_block adds around acquire(), work() and end().
    virtual void make_queues() {}
    virtual int call(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) {
        return work(num_items, inputs, outputs);
    }
    virtual void drain(bool /*is_complete*/) {}

    bool succeeds(const std::function<void()>& step);

    std::shared_ptr<graph_state> d_graph;
    bool d_has_begun = false;
};

} // namespace gr::qec::stream
