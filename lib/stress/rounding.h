// Keeps the rounding of stock blocks from failing the soak of a flowgraph. They compute with VOLK,
// which rounds the last few numbers of a call differently from the others, so their last bits
// depend on the sizes of their calls.

#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace gr::qec::stress {

/// Replaces each float32 of `items` by that of `reference`, if the two differ only by rounding.
/// `items` starts `offset` bytes into the stream, of which `reference` holds the beginning.
void undo_rounding(std::span<uint8_t> items, std::string_view reference, size_t offset);

} // namespace gr::qec::stress
