/// \file
/// \brief The ring_handler block, which serves a user's function over a ring.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/ring/handler.h>

#include <optional>

namespace gr::qec {

/// \brief The options of ring_handler::make().
struct ring_handler_options {
    /// The routing key to serve. Without one, it serves every key that has no handler of its own.
    std::optional<uint64_t> key;
};

/*!
 * \brief Gives a dispatcher a function to serve.
 *
 * The block has no stream ports.
 *
 * \li Message input "calls": connect a dispatcher.
 */
class QEC_API ring_handler : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_handler>;

    /*!
     * \brief Makes the block.
     *
     * \param function The name by which clients call the function.
     * \param how The handler, which tells a dispatcher how to run the function's calls.
     * \param options The routing key to serve.
     * \throws std::invalid_argument if the function's name is not valid, or the handler is empty.
     */
    static sptr make(const std::string& function, ring::handler how,
                     const ring_handler_options& options = {});
};

} // namespace gr::qec
