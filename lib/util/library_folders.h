#pragma once

#include <filesystem>
#include <vector>

namespace gr::qec::util {

/// The folder `gnuradio-qec` beside this library, which holds its plug-ins.
std::filesystem::path own_folder();

/// The paths in that environment variable, between colons.
std::vector<std::filesystem::path> paths_in(const char* variable);

} // namespace gr::qec::util
