#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <optional>

namespace gr::qec {

struct echo_handler_options {
    std::optional<uint64_t> key;
    /// "call" (in the dispatcher's loop), "block" (on a whole thread block), "graph" or "kernel"
    /// (a resident one). "block" and "kernel" need a device dispatcher.
    std::string mode = "call";
    unsigned num_workers = 1;
};

/// A handler that returns its arguments, to try a ring or to measure it.
class QEC_API echo_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<echo_handler>;

    static sptr make(const std::string& function = "echo",
                     const echo_handler_options& options = {});
};

} // namespace gr::qec
