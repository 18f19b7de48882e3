#pragma once

#include "stream/cuda_buffer.h"
#include "stream/log.h"
#include "stream/member.h"

namespace gr::qec::stream {

/// The base of our CPU blocks. Its steps are those of gpu_sync_block.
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
        // A sink's input keeps the type that its writer chose.
        if (output_signature()->max_streams() != 0)
            set_output_signature(cuda_buffer::typed(output_signature()));
    }

    virtual void acquire() {}
    virtual void begin() {}
    virtual int work(int num_items, gr_vector_const_void_star& inputs,
                     gr_vector_void_star& outputs) = 0;
    virtual void end(bool /*is_complete*/) {}

    /// A long wait asks this now and then.
    std::function<bool()> stop_check() const {
        return [this] { return d_lifecycle.should_stop(); };
    }

    graph_state& graph() const { return d_lifecycle.graph(); }

private:
    block_lifecycle d_lifecycle{*this};
};

} // namespace gr::qec::stream
