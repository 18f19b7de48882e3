// An example of a function that runs in a device dispatcher's persistent kernel. Without nvcc this
// file compiles as plain C++, for the host back end.

#include "count_bits_call.h"

#include <gnuradio/qec/ring/device_functions.h>

namespace ring = gr::qec::ring;

/// Replies with the number of bits that are set in the call's arguments, as an int32.
struct bit_counter {
    QEC_HOST_DEVICE void operator()(ring::call& call) const {
        int32_t count = 0;
        for (uint32_t at = 0; at < call.num_arg_bytes; ++at)
            for (unsigned bits = call.args[at]; bits != 0; bits &= bits - 1)
                ++count;
        if (call.result_capacity >= sizeof(count))
            memcpy(call.result, &count, sizeof(count));
        call.num_result_bytes = sizeof(count);
    }
};

ring::action count_bits_call() { return ring::device_functions<bit_counter>::bind(bit_counter{}); }
