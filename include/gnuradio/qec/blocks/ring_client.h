#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <optional>

namespace gr::qec {

struct ring_client_options {
    /// A routing key, sent before each item.
    std::optional<uint64_t> key;
    /// A udp or shm transport's endpoint. If empty, the message port "ring" leads to the transport.
    std::string endpoint;
    /// Seconds without a reply after which the flowgraph fails.
    double timeout = 10;
};

/// Makes a call of each item, and gives the results in the same order. The outputs are the results,
/// unless `result_bytes` is 0, then the int32 statuses. If those are not connected, a status other
/// than 0 ends the flowgraph with an error.
class QEC_API ring_client : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_client>;

    /// With an empty `function`, each item starts with its function's id.
    static sptr make(const std::string& function, size_t itemsize, size_t result_bytes,
                     const ring_client_options& options = {});
};

} // namespace gr::qec
