#include "blocks/dispatcher_block.h"

#include <gnuradio/qec/blocks/host_dispatcher.h>

namespace gr::qec {

host_dispatcher::sptr host_dispatcher::make(const host_dispatcher_options& options) {
    return gnuradio::make_block_sptr<dispatcher_block<host_dispatcher>>(
        "host_dispatcher", options.device, options.core);
}

} // namespace gr::qec
