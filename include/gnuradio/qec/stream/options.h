/*!
 * \file
 * \brief The options that every GPU block takes.
 */

#pragma once

#include <cstddef>
#include <string>

namespace gr::qec {

/// \brief Says where a GPU block runs, and how large the ring buffers on its edges are.
struct stream_options {
    /*!
     * \brief The device on which the block runs.
     *
     * It is "auto" (a GPU if there is one), "cuda", "cuda:N", "host", or a partition such as
     * "cuda:0/0-7". Given a mesh, such as "cuda:0,cuda:1", a decoder uses every member, and any
     * other block uses the first.
     */
    std::string device = "auto";

    /*!
     * \brief The size in bytes of the ring buffers on the block's edges.
     *
     * With 0, the size is chosen from the item size. If several blocks on one edge set a size, the
     * writer's is used, or else the largest of the readers'.
     */
    size_t ring_bytes = 0;
};

} // namespace gr::qec
