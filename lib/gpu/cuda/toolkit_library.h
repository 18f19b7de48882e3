// Opens the CUDA toolkit's large libraries when they are first needed. They are not linked, so that
// gr-qec also loads where they are not installed.

#pragma once

#include <dlfcn.h>

#include <filesystem>
#include <string>

namespace gr::qec::gpu {

/// A shared library of the toolkit, or the reason why it could not be opened. It is never closed.
struct toolkit_library {
    void* handle = nullptr;
    std::string why_absent;

    /// Looks on the loader's path, and then where the CUDA toolkit was when gr-qec was built.
    explicit toolkit_library(const std::string& name) {
        for (const std::filesystem::path folder : {"", QEC_CUDA_LIBRARY_DIR})
            if (handle == nullptr)
                handle = dlopen((folder / name).c_str(), RTLD_NOW | RTLD_LOCAL);
        if (handle == nullptr)
            why_absent = name + " was not found";
    }
};

/// Looks up a function of an open library, and returns a pointer of the type in its header.
#define QEC_TOOLKIT_FUNCTION(library, name)                                                        \
    reinterpret_cast<decltype(&(name))>(dlsym((library).handle, #name))

} // namespace gr::qec::gpu
