/*!
 * \file
 * \brief The interface through which a GPU block names its device.
 */

#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/stream/options.h>

namespace gr::qec {

/*!
 * \brief A block that runs on a device.
 *
 * The public class of every GPU block derives from this, and gpu_block implements it.
 */
class QEC_API placed_block : virtual public gr::block {
public:
    /*!
     * \brief Returns the name of the device on which the block runs.
     * \return "host", "cuda:N", a partition, or the members of a decoder's mesh.
     */
    virtual std::string device() const = 0;
};

} // namespace gr::qec
