// Finds the decoder plug-ins, loads them with dlopen(), and calls gr_qec_register_decoders() in
// each.

#include "decode/plugins.h"

#include "util/library_folders.h"

#include <fmt/format.h>

#include <dlfcn.h>

#include <set>

namespace gr::qec::decode {
namespace {

namespace fs = std::filesystem;

/// Returns the canonical paths of all plug-ins. An entry of GR_QEC_DECODER_PATH is a library, or a
/// folder whose .so files are all taken. Throws std::invalid_argument if an entry does not exist.
std::set<fs::path> plugin_files() {
    std::vector<fs::path> search_paths = util::paths_from_environment("GR_QEC_DECODER_PATH");
    if (const fs::path installed = util::plugin_folder() / "decoders"; fs::exists(installed))
        search_paths.push_back(installed);
    std::set<fs::path> files;
    for (const fs::path& path : search_paths) {
        if (!fs::exists(path))
            throw std::invalid_argument(
                fmt::format("GR_QEC_DECODER_PATH names '{}', which does not exist", path.string()));
        if (!fs::is_directory(path))
            files.insert(fs::canonical(path));
        else
            for (const fs::path& file : fs::directory_iterator(path))
                if (file.extension() == ".so")
                    files.insert(fs::canonical(file));
    }
    return files;
}

/// Loads one library for good, and lets it register its decoders. Throws std::invalid_argument,
/// with the file's name, if either step fails.
void load_plugin(const fs::path& file) {
    try {
        void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
        void* entry = library != nullptr ? dlsym(library, "gr_qec_register_decoders") : nullptr;
        if (entry == nullptr)
            throw std::invalid_argument(dlerror());
        reinterpret_cast<void (*)()>(entry)();
    } catch (const std::exception& error) {
        throw std::invalid_argument(
            fmt::format("cannot load the decoders of '{}': {}", file.string(), error.what()));
    }
}

} // namespace

void load_plugins() {
    static const std::string failure = []() -> std::string {
        try {
            for (const fs::path& file : plugin_files())
                load_plugin(file);
            return "";
        } catch (const std::exception& error) {
            return error.what();
        }
    }();
    if (!failure.empty())
        throw std::invalid_argument(failure);
}

} // namespace gr::qec::decode
