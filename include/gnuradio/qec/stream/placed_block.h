#pragma once

#include <gnuradio/block.h>
#include <gnuradio/qec/api.h>
#include <gnuradio/qec/stream/options.h>

namespace gr::qec {

/// What every GPU block shows to its users. The block bases implement it.
class QEC_API placed_block : virtual public gr::block {
public:
    /// Where it runs: "host", "cuda:N", a partition, or the members of a decoder's mesh.
    virtual std::string device() const = 0;
};

} // namespace gr::qec
