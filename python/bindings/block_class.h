// Helpers for binding GNU Radio blocks with pybind11.

#pragma once

#include "bindings.h"
#include "type_hints.h"

#include <gnuradio/qec/stream/placed_block.h>

namespace gr::qec::bindings {

/// The Python class of a block. Its bases are GNU Radio's, so that a flowgraph can connect it.
template <class Block>
using block_class = py::class_<Block, gr::block, gr::basic_block, std::shared_ptr<Block>>;

/// Binds a block that runs on a device, with its `device()` method. `extras` go to pybind11's
/// class, and usually are just the docstring.
template <class Block, class... Extras>
block_class<Block> gpu_class(py::module_& module, const char* name, const Extras&... extras) {
    block_class<Block> bound(module, name, extras...);
    bound.def(
        "device", [](const Block& block) { return block.device(); },
        "Returns the device that the block runs on, such as 'cuda:0' or 'host'.");
    return bound;
}

/// The keyword `device`, with its default.
inline py::arg_v device_argument() { return "device"_a = stream_options().device; }
/// The keyword `ring_bytes`, with its default.
inline py::arg_v ring_argument() { return "ring_bytes"_a = stream_options().ring_bytes; }

} // namespace gr::qec::bindings
