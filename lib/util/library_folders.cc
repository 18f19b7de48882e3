// Finds the folders that hold plug-ins: the one beside this shared library, and those that an
// environment variable lists.

#include "util/library_folders.h"

#include <dlfcn.h>

#include <sstream>

namespace gr::qec::util {

std::filesystem::path plugin_folder() {
    // The dynamic linker knows which file any function of this library was loaded from.
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&plugin_folder), &library);
    return std::filesystem::path(library.dli_fname).parent_path() / "gnuradio-qec";
}

std::vector<std::filesystem::path> paths_from_environment(const char* variable) {
    const char* value = std::getenv(variable);
    std::istringstream list(value != nullptr ? value : "");
    std::vector<std::filesystem::path> paths;
    for (std::string path; std::getline(list, path, ':');)
        if (!path.empty())
            paths.emplace_back(path);
    return paths;
}

} // namespace gr::qec::util
