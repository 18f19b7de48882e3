// This file defines the base class of the library's blocks that work in host memory.

#pragma once

#include "stream/block_lifecycle.h"
#include "stream/cuda_buffer.h"
#include "stream/log.h"

namespace gr::qec::stream {

/// A CPU block that produces one item for each that it consumes, with the same virtual functions as
/// gpu_sync_block. Any of them may throw: the error ends the flowgraph and reaches the caller of
/// qec::wait(). gr::block is a virtual base, so the derived class must construct it.
class cpu_block : virtual public gr::block {
public:
    bool check_topology(int /*num_inputs*/, int /*num_outputs*/) final {
        d_lifecycle.join_flowgraph([this] { acquire(); });
        return true;
    }

    bool start() final {
        return d_lifecycle.start([this] { begin(); });
    }

    bool stop() final {
        return d_lifecycle.stop([this](bool is_complete) { end(is_complete); });
    }

    int general_work(int num_items, gr_vector_int& /*num_available*/,
                     gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) final {
        const int count = d_lifecycle.work([&] { return work(num_items, inputs, outputs); });
        if (count > 0)
            consume_each(count);
        return count;
    }

    int fixed_rate_ninput_to_noutput(int num_inputs) final { return num_inputs; }
    int fixed_rate_noutput_to_ninput(int num_outputs) final { return num_outputs; }

protected:
    cpu_block() {
        set_fixed_rate(true);
        // A block's input buffers can take their type from its output signature. A sink's signature
        // is left alone, so that its input keeps the buffer that the writer chose.
        if (output_signature()->max_streams() != 0)
            set_output_signature(cuda_buffer::typed(output_signature()));
    }

    /// Allocates resources before each run. An exception reaches the caller of the flowgraph's
    /// start().
    virtual void acquire() {}
    /// Runs on the block's thread, after acquire() has returned for every block of the flowgraph.
    virtual void begin() {}
    /// Does the work of gr::sync_block::work(), and returns the number of items or WORK_DONE.
    virtual int work(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;
    /// Runs when the block ends. `is_complete` is false if the block was stopped, or if the
    /// flowgraph failed before the block's input ended.
    virtual void end(bool /*is_complete*/) {}

    /// Returns a function that says whether the flowgraph is stopping. A long wait should poll it.
    std::function<bool()> stop_check() const {
        return [this] { return d_lifecycle.should_stop(); };
    }

    /// Returns the state that this block shares with the other qec blocks of the current run.
    flowgraph_state& flowgraph() const { return d_lifecycle.flowgraph(); }

private:
    block_lifecycle d_lifecycle{*this};
};

} // namespace gr::qec::stream
