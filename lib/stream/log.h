// This file gives the library a way to write to GNU Radio's log.

#pragma once

#include <gnuradio/logger.h>

namespace gr::qec::stream {

/// Logs a message under the name `who`, which is usually a block's alias. It calls spdlog directly,
/// because gr::logger's own formatting does not compile as C++20 in GNU Radio 3.10.5.
inline void log(const std::string& who, spdlog::level::level_enum level,
                const std::string& message) {
    gr::logger(who).d_logger->log(level, message);
}

} // namespace gr::qec::stream
