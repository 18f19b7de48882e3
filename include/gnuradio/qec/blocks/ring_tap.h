/// \file
/// \brief The ring_tap block, which streams out a record of a ring's calls.

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/served_call.h>

namespace gr::qec {

/// \brief The options of ring_tap::make().
struct ring_tap_options {
    /// Only the calls to this function are output. If it is empty, all calls are.
    std::string function;
    /// If this is not 0, the block has an output with this many bytes of each call's arguments.
    size_t arg_bytes = 0;
    /// If this is not 0, the block has an output with this many bytes of each call's result.
    size_t result_bytes = 0;
};

/*!
 * \brief Outputs a record of each call that a ring has served.
 *
 * Each dispatcher's calls come in order. A tap never delays a reply: if it falls behind, it drops
 * calls and counts them.
 *
 * \li Message input "ring": connect a ring_transport.
 * \li Output 0: a served_call for each call.
 * \li Next output (optional, if `arg_bytes` is not 0): the arguments, cut or padded with zeros.
 * \li Next output (optional, if `result_bytes` is not 0): the result, cut or padded with zeros.
 */
class QEC_API ring_tap : virtual public gr::block {
public:
    using sptr = std::shared_ptr<ring_tap>;

    /*!
     * \brief Makes the block.
     *
     * \param options Which calls to output, and how much of their payloads.
     * \throws std::invalid_argument if `arg_bytes` or `result_bytes` exceeds 512 KiB.
     */
    static sptr make(const ring_tap_options& options = {});

    /*!
     * \brief Returns the number of calls in this run, to any function, that were overwritten before
     * the tap read them.
     */
    virtual uint64_t num_dropped() const = 0;
};

} // namespace gr::qec
