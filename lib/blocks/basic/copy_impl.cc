// Implements the copy block, which passes its input on unchanged.

#include "blocks/basic/copying_block.h"
#include "blocks/ports.h"

#include <gnuradio/qec/blocks/copy.h>

namespace gr::qec {
namespace {

/// Copies every item that is available at once.
class copy_impl final : public copy, public copying_block {
public:
    copy_impl(size_t itemsize, const stream_options& options)
        : gr::block("copy", ports_of(itemsize), ports_of(itemsize)), copying_block(options) {}
};

} // namespace

copy::sptr copy::make(size_t itemsize, const stream_options& options) {
    return gnuradio::make_block_sptr<copy_impl>(itemsize, options);
}

} // namespace gr::qec
