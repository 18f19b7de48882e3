// This file declares the entry point of the program decoding_server.

#pragma once

#include <gnuradio/qec/api.h>

#include <string>
#include <vector>

namespace gr::qec::server {

/// Runs the server with the arguments that follow the program's name, and returns its exit status.
/// It prints errors rather than throwing them. It installs signal handlers for the whole process.
QEC_API int run(const std::vector<std::string>& arguments);

} // namespace gr::qec::server
