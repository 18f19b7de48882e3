#pragma once

// The warnings that every block with a decoder gives when it is made.

#include "decode/registry.h"
#include "stream/log.h"

#include <fmt/format.h>

namespace gr::qec {

/// Logs a warning for each given parameter that the others leave without an effect.
inline void warn_of_unused_keys(const decode::decoder_type& kind, const parameter_map& given) {
    for (const auto& [name, text] : decode::unused_parameters(kind, given))
        stream::log("qec", spdlog::level::warn, fmt::format("{}: {} {}", kind.name, name, text));
}

/// Logs the warning of a decoder that suits its model badly.
inline void warn_if_unsound(const decode::prepared& decoder) {
    if (!decoder.warning.empty())
        stream::log("qec", spdlog::level::warn, decoder.warning);
}

} // namespace gr::qec
