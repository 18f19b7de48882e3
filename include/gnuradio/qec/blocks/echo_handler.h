/// \file
/// \brief The echo_handler block, which answers each call with its own payload.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>

#include <optional>

namespace gr::qec {

/// \brief The options of echo_handler::make().
struct echo_handler_options {
    /// The routing key to serve. Without one, it serves every key that has no handler of its own.
    std::optional<uint64_t> key;
    /// Where the handler runs: "call" (in the dispatcher's loop), "block" (on the dispatcher's
    /// whole thread block), "graph" (as a CUDA graph) or "kernel" (in a separate persistent
    /// kernel). The modes "block" and "kernel" need a device dispatcher.
    std::string mode = "call";
    /// How many calls with different keys may be unfinished at once, in the mode "kernel", or in
    /// the mode "graph" on a host dispatcher.
    unsigned num_workers = 1;
};

/*!
 * \brief Replies to each call with the request's payload, to test a ring or to measure it.
 *
 * The block has no stream ports.
 *
 * \li Message input "calls": connect a dispatcher.
 */
class QEC_API echo_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<echo_handler>;

    /*!
     * \brief Makes the block.
     *
     * \param function The name of the function to serve.
     * \param options The routing key, and where the handler runs.
     * \throws std::invalid_argument if the function's name or the mode is not valid.
     */
    static sptr make(const std::string& function = "echo",
                     const echo_handler_options& options = {});
};

} // namespace gr::qec
