#include "decode/plugins.h"

#include "util/library_folders.h"

#include <fmt/format.h>

#include <dlfcn.h>

#include <set>

namespace gr::qec::decode {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> plugin_files() {
    std::vector<fs::path> places = util::paths_from_environment("GR_QEC_DECODER_PATH");
    if (const fs::path own = util::plugin_folder() / "decoders"; fs::exists(own))
        places.push_back(own);
    std::set<fs::path> files;
    for (const fs::path& place : places) {
        if (!fs::exists(place))
            throw std::invalid_argument(fmt::format(
                "GR_QEC_DECODER_PATH names '{}', which does not exist", place.string()));
        if (!fs::is_directory(place))
            files.insert(fs::canonical(place));
        else
            for (const fs::path& file : fs::directory_iterator(place))
                if (file.extension() == ".so")
                    files.insert(fs::canonical(file));
    }
    return files;
}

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
