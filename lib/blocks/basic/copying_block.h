// The base class that the copy, head and throttle blocks share.

#pragma once

#include "kernels/row_copy.h"
#include "stream/gpu_calls.h"

#include <gnuradio/qec/stream/gpu_block.h>

namespace gr::qec {

/// A GPU block that copies items unchanged from its one input to its one output. A subclass
/// overrides admit() to limit or to pace them.
class copying_block : public gpu_sync_block {
protected:
    explicit copying_block(const stream_options& options) : gpu_sync_block(options) {
        stream::gpu_calls::of(*this).allow_more_quick_calls();
    }

    /// Returns how many of the `num_items` available items this call of work() copies, or WORK_DONE
    /// to end the block. It runs on the block's thread, and may sleep.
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
