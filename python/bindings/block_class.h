#pragma once

#include "bindings.h"

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec::bindings {

template <class Block>
using block_class = py::class_<Block, gr::block, gr::basic_block, std::shared_ptr<Block>>;

template <class Block, class... Extras>
block_class<Block> gpu_class(py::module_& module, const char* name, const Extras&... extras) {
    block_class<Block> bound(module, name, extras...);
    bound.def("device", [](const Block& block) { return block.device(); });
    return bound;
}

/// A constructor that may take long, so other Python threads run meanwhile.
template <class Make>
auto without_gil(Make make) {
    const py::gil_scoped_release release;
    return make();
}

inline py::arg_v device_argument() { return "device"_a = stream_options().device; }
inline py::arg_v ring_argument() { return "ring_bytes"_a = stream_options().ring_bytes; }

} // namespace gr::qec::bindings
