// Implements the device_dispatcher block, which has a ring served by a persistent kernel. The block
// is a dispatcher_block, which describes the dispatcher to the ring_transport that runs it.

#include "blocks/dispatcher_block.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>

namespace gr::qec {

device_dispatcher::sptr device_dispatcher::make(const device_dispatcher_options& options) {
    return gnuradio::make_block_sptr<dispatcher_block<device_dispatcher>>(
        "device_dispatcher", options.device, std::nullopt);
}

} // namespace gr::qec
