// Implements `file` on POSIX descriptors. Anything but a regular file is polled with a short
// timeout before each read or write, so that the caller's stop check can end the wait.

#include "model/io/file.h"

#include "util/resource_limits.h"

#include <boost/locale/utf.hpp>
#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <filesystem>
#include <stdexcept>
#include <system_error>

namespace gr::qec {

/// Returns the descriptor that an output's path stands for, if the output must go through it.
std::optional<int> inherited_output(const std::string& path) {
    namespace fs = std::filesystem;
    if (path == "-")
        return STDOUT_FILENO;
    // Links are followed one at a time, because the last of them leads on to the file itself.
    constexpr int max_links = 8;
    std::error_code error;
    fs::path link = path;
    for (int count = 0; count < max_links && fs::is_symlink(link, error); ++count) {
        if (fs::equivalent(link.parent_path(), "/proc/self/fd", error)) {
            const int descriptor = std::stoi(link.filename());
            const bool is_standard = descriptor == STDOUT_FILENO || descriptor == STDERR_FILENO;
            if (is_standard || (fcntl(descriptor, F_GETFL) & O_APPEND) != 0)
                return descriptor;
            break;
        }
        link = link.parent_path() / fs::read_symlink(link, error);
    }
    return std::nullopt;
}

file::file(const std::string& path, mode access) : d_name(printable(path)) {
    const bool reading = access == mode::read;
    if (path == "-")
        d_name = reading ? "standard input" : "standard output";
    const std::optional<int> inherited = !reading      ? inherited_output(path)
                                         : path == "-" ? std::optional(STDIN_FILENO)
                                                       : std::nullopt;
    if (inherited) {
        d_is_inherited = true;
        d_descriptor = fcntl(*inherited, F_DUPFD_CLOEXEC, 3);
    } else {
        // Without O_NONBLOCK, opening a named pipe would wait for its writer.
        d_descriptor = open(
            path.c_str(), O_CLOEXEC | (reading ? O_RDONLY | O_NONBLOCK : O_WRONLY | O_CREAT), 0666);
    }
    struct stat status {};
    int error = d_descriptor < 0 || fstat(d_descriptor, &status) != 0 ? errno : 0;
    if (error == 0 && S_ISDIR(status.st_mode))
        error = EISDIR;
    if (error != 0) {
        if (d_descriptor >= 0)
            close(d_descriptor);
        throw std::invalid_argument(fmt::format("cannot {} '{}': {}", reading ? "read" : "write",
                                                d_name, std::generic_category().message(error)));
    }
    if (S_ISREG(status.st_mode))
        d_identity = file_identity{status.st_dev, status.st_ino};
}

file::~file() { close(d_descriptor); }

bool file::wait_until_ready(short events, const stop_check& stop) {
    constexpr int poll_timeout_ms = 50;
    pollfd request{d_descriptor, events, 0};
    while (!d_identity) {
        const int ready = poll(&request, 1, poll_timeout_ms);
        if (ready > 0)
            break;
        if (ready < 0 && errno != EINTR)
            fail("wait for");
        if (stop && stop())
            return false;
    }
    return true;
}

std::optional<size_t> file::read_some(std::span<uint8_t> into, const stop_check& stop) {
    while (wait_until_ready(POLLIN, stop)) {
        const ssize_t count = read(d_descriptor, into.data(), into.size());
        if (count >= 0)
            return count;
        if (errno != EINTR && errno != EAGAIN)
            fail("read");
    }
    return std::nullopt;
}

uint64_t file::position() {
    const off_t offset = lseek(d_descriptor, 0, SEEK_CUR);
    if (offset < 0)
        fail("read");
    return offset;
}

void file::seek(uint64_t offset) {
    if (lseek(d_descriptor, static_cast<off_t>(offset), SEEK_SET) < 0)
        fail("read");
}

size_t file::read_at(uint64_t offset, std::span<uint8_t> into) const {
    size_t filled = 0;
    while (filled < into.size()) {
        const ssize_t count = pread(d_descriptor, &into[filled], into.size() - filled,
                                    static_cast<off_t>(offset + filled));
        if (count == 0)
            break;
        if (count < 0 && errno != EINTR)
            fail("read");
        filled += std::max<ssize_t>(count, 0);
    }
    return filled;
}

size_t file::write(std::span<const uint8_t> bytes, const stop_check& stop) {
    const size_t num_bytes = bytes.size();
    while (!bytes.empty() && wait_until_ready(POLLOUT, stop)) {
        // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
        const size_t max_bytes =
            d_identity ? bytes.size() : std::min<size_t>(bytes.size(), PIPE_BUF);
        const ssize_t count = ::write(d_descriptor, bytes.data(), max_bytes);
        if (count >= 0)
            bytes = bytes.subspan(count);
        else if (errno != EINTR && errno != EAGAIN)
            fail("write");
    }
    return num_bytes - bytes.size();
}

std::string file::read_all() {
    std::string text;
    std::array<uint8_t, 1 << 16> chunk{};
    while (const size_t count = read_some(chunk, {}).value_or(0)) {
        // A full string moves to a new buffer of twice its size.
        if (text.size() + count > text.capacity())
            util::check_memory(2.0 * static_cast<double>(text.size()),
                               fmt::format("reading more of '{}'", d_name));
        text.append(chunk.begin(), chunk.begin() + static_cast<ptrdiff_t>(count));
    }
    return text;
}

void file::truncate() {
    if (d_identity && !d_is_inherited && ftruncate(d_descriptor, 0) != 0)
        fail("empty");
}

void file::fail(std::string_view action) const {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot {} '{}'", action, d_name));
}

/// Returns a file's name for a message.
std::string printable(std::string_view name) {
    namespace utf = boost::locale::utf;
    std::string escaped;
    while (!name.empty()) {
        const char* end = name.data();
        const utf::code_point letter = utf::utf_traits<char>::decode(end, end + name.size());
        const bool is_control = letter < 0x20 || (letter >= 0x7f && letter < 0xa0);
        const bool is_kept = utf::is_valid_codepoint(letter) && !is_control;
        const size_t length = is_kept ? end - name.data() : 1;
        escaped += is_kept ? std::string(name.substr(0, length))
                           : fmt::format("\\x{:02x}", static_cast<uint8_t>(name[0]));
        name.remove_prefix(length);
    }
    return escaped;
}

/// Returns the first 80 bytes of `text` for an error message, with unprintable bytes escaped.
std::string excerpt(std::string_view text) {
    constexpr size_t max_length = 80;
    std::string escaped;
    for (const char letter : text.substr(0, max_length)) {
        if ((letter >= ' ' && letter <= '~') || letter == '\t')
            escaped += letter;
        else
            escaped += fmt::format("\\x{:02x}", static_cast<uint8_t>(letter));
    }
    return text.size() > max_length ? escaped + "..." : escaped;
}

} // namespace gr::qec
