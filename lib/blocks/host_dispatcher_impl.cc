// Implements the host_dispatcher block, which has a ring served by a host thread. The block is a
// dispatcher_block, which describes the dispatcher to the ring_transport that runs it.

#include "blocks/dispatcher_block.h"

#include <gnuradio/qec/blocks/host_dispatcher.h>

namespace gr::qec {

host_dispatcher::sptr host_dispatcher::make(const host_dispatcher_options& options) {
    return gnuradio::make_block_sptr<dispatcher_block<host_dispatcher>>(
        "host_dispatcher", options.device, options.core);
}

} // namespace gr::qec
