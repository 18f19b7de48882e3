// Searches for the shared library of a transport provider, and loads it with dlopen(). A provider
// is a plug-in that carries a ring's requests and replies, over UDP for example. The provider NAME
// is the file libcudaq-realtime-bridge-NAME.so, which is tried first with hyphens for any
// underscores, and then as spelled.

#include "ring/transport/provider_library.h"

#include "util/library_folders.h"

#include <fmt/format.h>

#include <dlfcn.h>

#include <algorithm>
#include <filesystem>
#include <vector>

namespace gr::qec::ring {
namespace {

constexpr int load_flags = RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE;

/// Throws the std::invalid_argument that says why a provider cannot be loaded.
[[noreturn]] void refuse_provider(const std::string& provider, std::string_view why) {
    throw std::invalid_argument(fmt::format("cannot load the provider '{}': {}", provider, why));
}

} // namespace

void* load_provider(const std::string& provider) {
    const auto load_file = [&](const std::string& path) {
        void* library = dlopen(path.c_str(), load_flags);
        if (library == nullptr)
            refuse_provider(provider, dlerror());
        return library;
    };
    if (provider.find('/') != std::string::npos)
        return load_file(provider);

    const std::string as_spelled = fmt::format("libcudaq-realtime-bridge-{}.so", provider);
    std::string hyphenated = as_spelled;
    std::ranges::replace(hyphenated, '_', '-');
    std::vector<std::filesystem::path> folders =
        util::paths_from_environment("QEC_BRIDGE_PROVIDER_DIR");
    folders.insert(folders.begin(), util::plugin_folder());
    for (const std::filesystem::path& folder : folders)
        for (const std::string& file : {hyphenated, as_spelled})
            if (std::error_code ignored; std::filesystem::exists(folder / file, ignored))
                return load_file(folder / file);
    for (const std::string& file : {hyphenated, as_spelled}) {
        if (void* library = dlopen(file.c_str(), load_flags))
            return library;
        // Any other message means that the file was found, but that it could not be loaded, as when
        // a library that it needs is missing.
        if (const std::string why = dlerror(); !why.starts_with(file + ": cannot open"))
            refuse_provider(provider, why);
    }
    refuse_provider(
        provider, fmt::format("there is no {} in {}, in QEC_BRIDGE_PROVIDER_DIR or on the loader's "
                              "path. Ours are udp, shm and local.",
                              hyphenated, folders.front().string()));
}

} // namespace gr::qec::ring
