#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/served_call.h>

namespace gr::qec {

struct ring_tap_options {
    /// Only this function's calls. Empty for all.
    std::string function;
    /// Each that is not 0 adds an output, with that much of the arguments or the result.
    size_t arg_bytes = 0;
    size_t result_bytes = 0;
};

/// Streams out the calls that the ring on its message port "ring" has served. No reply waits for
/// it: if it falls behind, it drops calls and counts them.
class QEC_API ring_tap : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_tap>;

    static sptr make(const ring_tap_options& options = {});

    /// In this run, of any function.
    virtual uint64_t num_dropped() const = 0;
};

} // namespace gr::qec
