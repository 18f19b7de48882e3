#include "util/library_folders.h"

#include <dlfcn.h>

#include <sstream>

namespace gr::qec::util {

std::filesystem::path own_folder() {
    Dl_info library{};
    dladdr(reinterpret_cast<void*>(&own_folder), &library);
    return std::filesystem::path(library.dli_fname).parent_path() / "gnuradio-qec";
}

std::vector<std::filesystem::path> paths_in(const char* variable) {
    const char* listed = std::getenv(variable);
    std::istringstream list(listed != nullptr ? listed : "");
    std::vector<std::filesystem::path> paths;
    for (std::string path; std::getline(list, path, ':');)
        if (!path.empty())
            paths.emplace_back(path);
    return paths;
}

} // namespace gr::qec::util
