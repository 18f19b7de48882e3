// Finds the folders in which plug-ins are looked for: decoders and transport providers.

#pragma once

#include <filesystem>
#include <vector>

namespace gr::qec::util {

/// Returns the folder `gnuradio-qec` beside this shared library, which holds its plug-ins. The
/// folder need not exist.
std::filesystem::path plugin_folder();

/// Returns the paths that an environment variable lists, separated by colons. Empty entries are
/// skipped, and an unset variable lists none.
std::vector<std::filesystem::path> paths_from_environment(const char* variable);

} // namespace gr::qec::util
