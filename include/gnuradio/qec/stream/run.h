/*!
 * \file
 * \brief Functions that run a flowgraph and throw the errors of its blocks.
 */

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/top_block.h>

namespace gr::qec {

/*!
 * \brief Starts a flowgraph, then calls qec::wait().
 * \param flowgraph A flowgraph that is not running.
 * \throws std::exception Any error from starting the flowgraph, or the first error of its blocks.
 */
QEC_API void run(const top_block_sptr& flowgraph);

/*!
 * \brief Waits for a flowgraph to end, and throws the first error of its blocks.
 *
 * After an error, it also stops any stock blocks that would otherwise keep running. An error that
 * nobody collects this way makes the process exit with status 1.
 *
 * \param flowgraph A flowgraph that has been started.
 * \throws std::invalid_argument If a block met bad input. Other errors keep their own types too.
 * \throws std::runtime_error If a block that is not a qec block threw.
 */
QEC_API void wait(const top_block_sptr& flowgraph);

} // namespace gr::qec
