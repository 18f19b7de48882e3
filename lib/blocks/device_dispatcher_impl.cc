#include "blocks/dispatcher_block.h"

#include <gnuradio/qec/blocks/device_dispatcher.h>

namespace gr::qec {

device_dispatcher::sptr device_dispatcher::make(const device_dispatcher_options& options) {
    return gnuradio::make_block_sptr<dispatcher_block<device_dispatcher>>(
        "device_dispatcher", options.device, std::nullopt);
}

} // namespace gr::qec
