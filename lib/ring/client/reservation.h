// Lets a client keep other clients from something that a server offers.

#pragma once

#include "ring/common/file_descriptor.h"

#include <optional>
#include <string>

namespace gr::qec::ring {

/// Reserves a name among all processes of this host, for as long as the result is open. A process
/// that dies leaves nothing behind. Returns nothing if the name is taken.
std::optional<file_descriptor> try_reserve(const std::string& name);

} // namespace gr::qec::ring
