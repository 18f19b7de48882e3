#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/handler.h>

#include <optional>

namespace gr::qec {

struct ring_handler_options {
    /// The routing key that it serves. None is any key that has no handler of its own.
    std::optional<uint64_t> key;
};

/// Gives the dispatcher on its message port "calls" a function to serve.
class QEC_API ring_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_handler>;

    static sptr make(const std::string& function, ring::handler how,
                     const ring_handler_options& options = {});
};

} // namespace gr::qec
