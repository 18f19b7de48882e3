#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/top_block.h>

namespace gr::qec {

/// Starts the flowgraph, then calls qec::wait().
QEC_API void run(const top_block_sptr& flowgraph);

/*!
 * \brief Waits for the flowgraph to end, and throws the first error of its qec blocks.
 *
 * Bad input is a std::invalid_argument. An error that nobody collects this way makes the process
 * exit with status 1.
 */
QEC_API void wait(const top_block_sptr& flowgraph);

} // namespace gr::qec
