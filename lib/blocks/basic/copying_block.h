#pragma once

#include "kernels/row_copy.h"

#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {

class copying_block : public gpu_sync_block {
protected:
    using gpu_sync_block::gpu_sync_block;

    /// How many of these items pass now, or WORK_DONE.
    virtual int admit(int num_items) { return num_items; }

private:
    int work(int num_items, gr_vector_const_void_star& inputs, gr_vector_void_star& outputs) final {
        const int count = admit(num_items);
        const size_t itemsize = input_signature()->sizeof_stream_item(0);
        if (count > 0)
            kernels::enqueue_copy(queue(), outputs[0], inputs[0], count * itemsize);
        return count;
    }
};

} // namespace gr::qec
