#include "blocks/basic/arithmetic_itemsize.h"
#include "blocks/basic/combining_block.h"

#include <gnuradio/qec/blocks/add.h>

namespace gr::qec {

add::sptr add::make(number_type type, const arithmetic_options& options) {
    return gnuradio::make_block_sptr<combiner<add>>("add", type, itemsize_of(type, options),
                                                    options.stream);
}

} // namespace gr::qec
