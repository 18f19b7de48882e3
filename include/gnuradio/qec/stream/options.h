#pragma once

#include <cstddef>
#include <string>

namespace gr::qec {

/// Where a GPU block runs, and how large the rings beside it are.
struct stream_options {
    /// "auto" (a GPU if there is one), "cuda", "cuda:N", "host", or a partition such as
    /// "cuda:0/0-7". Of a mesh, such as "cuda:0,cuda:1", a decoder uses all and others the first.
    std::string device = "auto";
    /// The size of the rings on its edges; 0 chooses from the item size. The writer of an edge has
    /// the first say, then the reader that asks for most.
    size_t ring_bytes = 0;
};

} // namespace gr::qec
