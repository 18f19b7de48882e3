// Compiles kernels with NVRTC, and caches their machine code on disk, one file for each program.
// NVRTC is opened with dlopen(), so that the library also works where it is not installed.

#include "gpu/jit/compiled_kernel.h"

#include "gpu/cuda/toolkit_library.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nvrtc.h>

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace gr::qec::gpu {
namespace {

namespace fs = std::filesystem;

/// Returns the NVRTC library, which it tries to open on the first call.
const toolkit_library& nvrtc_library() {
    static const toolkit_library library(fmt::format("libnvrtc.so.{}", CUDART_VERSION / 1000));
    return library;
}

#define QEC_NVRTC(name) QEC_TOOLKIT_FUNCTION(nvrtc_library(), name)

/// Returns NVRTC's major and minor version.
std::pair<int, int> nvrtc_version() {
    std::pair<int, int> version;
    QEC_NVRTC(nvrtcVersion)(&version.first, &version.second);
    return version;
}

/// Compiles the program to a cubin. Throws std::runtime_error, with the compiler's log, if that
/// fails.
std::string run_nvrtc(const program& source) {
    std::vector<const char*> names;
    std::vector<const char*> texts;
    for (const auto& [name, text] : source.files) {
        names.push_back(name.c_str());
        texts.push_back(text.c_str());
    }
    nvrtcProgram handle = nullptr;
    const std::string main = fmt::format("#include \"{}\"", source.main_file);
    nvrtcResult status =
        QEC_NVRTC(nvrtcCreateProgram)(&handle, main.c_str(), "main.cu",
                                      static_cast<int>(names.size()), texts.data(), names.data());
    const std::string architecture = fmt::format("-arch=sm_{}", source.compute_capability);
    std::vector<const char*> options{architecture.c_str(), "-std=c++20", "-default-device"};
    // From 12.9, NVRTC has a cache of its own. It would hide the cost of compiling a model that our
    // cache has never seen.
    if (nvrtc_version() >= std::pair(12, 9))
        options.push_back("--no-cache");
    if (status == NVRTC_SUCCESS)
        status = QEC_NVRTC(nvrtcCompileProgram)(handle, static_cast<int>(options.size()),
                                                options.data());
    const bool succeeded = status == NVRTC_SUCCESS;
    size_t size = 0;
    (succeeded ? QEC_NVRTC(nvrtcGetCUBINSize) : QEC_NVRTC(nvrtcGetProgramLogSize))(handle, &size);
    std::string output(size, 0);
    (succeeded ? QEC_NVRTC(nvrtcGetCUBIN) : QEC_NVRTC(nvrtcGetProgramLog))(handle, output.data());
    QEC_NVRTC(nvrtcDestroyProgram)(&handle);
    if (!succeeded)
        throw std::runtime_error(fmt::format("NVRTC cannot compile {}: {}\n{}", source.main_file,
                                             QEC_NVRTC(nvrtcGetErrorString)(status),
                                             output.c_str()));
    return output;
}

/// Returns all that the machine code depends on: NVRTC's version, the architecture and the sources.
std::string cache_key(const program& source) {
    const auto [major, minor] = nvrtc_version();
    std::string key =
        fmt::format("{}.{} sm_{} {}\n", major, minor, source.compute_capability, source.main_file);
    for (const auto& [name, text] : source.files)
        key += fmt::format("{} {}\n{}", name, text.size(), text);
    return key;
}

/// Returns a hash of 16 hexadecimal digits, which is not cryptographic.
std::string hash_of(std::string_view bytes) {
    return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

/// Returns the cache file for a key. The path is empty if neither XDG_CACHE_HOME nor HOME is an
/// absolute path.
fs::path entry_path(const std::string& key) {
    for (const auto& [name, folder] :
         {std::pair("XDG_CACHE_HOME", "gr-qec"), {"HOME", ".cache/gr-qec"}})
        if (const char* base = std::getenv(name); base != nullptr && *base == '/')
            return fs::path(base) / folder / (hash_of(key) + ".kernel");
    return {};
}

// A cache entry holds the machine code, its hash and the whole key. So a damaged entry, or one for
// another program, is recognised and ignored.

/// Returns the entry's machine code, or an empty string if the entry is missing or invalid.
std::string read_entry(const fs::path& path, const std::string& key) {
    std::ostringstream bytes;
    bytes << std::ifstream(path, std::ios::binary).rdbuf();
    const std::string entry = bytes.str();
    const size_t trailer_bytes = hash_of("").size() + key.size();
    const std::string code = entry.substr(0, entry.size() - std::min(entry.size(), trailer_bytes));
    return entry == code + hash_of(code) + key ? code : "";
}

/// Writes a temporary file and renames it, so that readers never see half an entry. Errors are
/// ignored, since a cache that cannot be written only costs time.
void write_entry(const fs::path& path, const std::string& key, const std::string& code) {
    std::error_code ignored;
    fs::create_directories(path.parent_path(), ignored);
    const fs::path temporary = fmt::format("{}.{}", path.string(), gettid());
    std::ofstream(temporary, std::ios::binary) << code << hash_of(code) << key;
    fs::rename(temporary, path, ignored);
    fs::remove(temporary, ignored);
}

} // namespace

const std::string& why_no_compiler() { return nvrtc_library().why_absent; }

std::string why_no_compiler(int compute_capability) {
    if (!why_no_compiler().empty())
        return why_no_compiler();
    int count = 0;
    QEC_NVRTC(nvrtcGetNumSupportedArchs)(&count);
    std::vector<int> known(count);
    QEC_NVRTC(nvrtcGetSupportedArchs)(known.data());
    if (std::ranges::count(known, compute_capability) > 0)
        return "";
    return fmt::format("NVRTC {}.{} does not know compute capability {}.{}", nvrtc_version().first,
                       nvrtc_version().second, compute_capability / 10, compute_capability % 10);
}

std::string compile(const program& source) {
    if (!why_no_compiler().empty())
        throw std::runtime_error("a kernel cannot be compiled: " + why_no_compiler());
    const std::string key = cache_key(source);
    const fs::path path = entry_path(key);
    if (path.empty())
        return run_nvrtc(source);
    std::string code = read_entry(path, key);
    if (code.empty())
        write_entry(path, key, code = run_nvrtc(source));
    return code;
}

bool is_compiled(const program& source) {
    const std::string key = cache_key(source);
    return !read_entry(entry_path(key), key).empty();
}

} // namespace gr::qec::gpu
