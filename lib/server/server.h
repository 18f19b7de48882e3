#pragma once

#include <gnuradio/qec/api.h>

#include <string>
#include <vector>

namespace gr::qec::server {

/// The program decoding_server. Returns its exit status.
QEC_API int run(const std::vector<std::string>& arguments);

} // namespace gr::qec::server
