// Implements the ring_handler block, which offers a user's function to a dispatcher. The block is a
// handler_block, which holds the function until a dispatcher asks for it.

#include "blocks/handler_block.h"

#include <gnuradio/qec/blocks/ring_handler.h>

namespace gr::qec {

ring_handler::sptr ring_handler::make(const std::string& function, ring::handler how,
                                      const ring_handler_options& options) {
    return gnuradio::make_block_sptr<handler_block<ring_handler>>(
        "ring_handler", ring::function_plan{function, options.key, std::move(how)});
}

} // namespace gr::qec
