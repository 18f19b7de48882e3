#pragma once

#include "decode/api/unused_keys.h"
#include "stream/log.h"

#include <fmt/format.h>

namespace gr::qec {

inline void warn_of_unused_keys(const decode::factory& kind, const parameter_map& given) {
    for (const decode::unused_key& each : decode::unused_keys(kind, given))
        stream::log("qec", spdlog::level::warn,
                    fmt::format("{}: {} {}", kind.name, each.name, each.why));
}

} // namespace gr::qec
