#pragma once

#include <gnuradio/logger.h>

namespace gr::qec::stream {

/// Logs through GNU Radio. In 3.10.5, gr::logger's own formatting does not compile as C++20.
inline void log(const std::string& who, spdlog::level::level_enum level,
                const std::string& message) {
    gr::logger(who).d_logger->log(level, message);
}

} // namespace gr::qec::stream
