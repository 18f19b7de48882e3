/// \file
/// \brief The ring_client block, which sends a stream's items as calls over a ring.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <optional>

namespace gr::qec {

/// \brief The options of ring_client::make().
struct ring_client_options {
    /// A routing key, which is put before the item in each payload.
    std::optional<uint64_t> key;
    /// The endpoint of a udp or shm transport. If this is empty, the message port "ring" must be
    /// connected to a ring_transport.
    std::string endpoint;
    /// The flowgraph fails if a reply is awaited and none comes for this many seconds.
    double timeout = 10;
};

/*!
 * \brief Sends each item as one call, and outputs the results in the same order.
 *
 * The flowgraph ends with an error if a call fails and the status output is not connected, if a
 * result's size is not `result_bytes`, or if a reply is lost or times out.
 *
 * \li Input: the calls' arguments, in items of `itemsize` bytes.
 * \li First output (optional, and absent if `result_bytes` is 0): the results. That of a failed
 *     call is all zeros.
 * \li Last output (optional): each call's status, as an int32_t.
 * \li Message output "ring": connect a ring_transport, unless `endpoint` is given.
 */
class QEC_API ring_client : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_client>;

    /*!
     * \brief Makes the block.
     *
     * \param function The name of the function to call. If it is empty, the first 4 bytes of each
     *     item are the id of its function.
     * \param itemsize The size of an input item, in bytes.
     * \param result_bytes The size of every result, in bytes. It may be 0.
     * \param options The routing key, the ring's endpoint and the timeout.
     * \throws std::invalid_argument if a size is out of range, or `timeout` is not above 0.
     */
    static sptr make(const std::string& function, size_t itemsize, size_t result_bytes,
                     const ring_client_options& options = {});
};

} // namespace gr::qec
