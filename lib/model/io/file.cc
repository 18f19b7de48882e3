// Implements `file` on POSIX descriptors. Anything but a regular file is polled with a short
// timeout before each read or write, so that the caller's stop check can end the wait.

#include "model/io/file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <stdexcept>
#include <system_error>

namespace gr::qec {

file::file(const std::string& path, mode access) : d_name(path), d_is_standard(path == "-") {
    const bool reading = access == mode::read;
    if (d_is_standard) {
        d_name = reading ? "standard input" : "standard output";
        d_descriptor = fcntl(reading ? STDIN_FILENO : STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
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

void file::write(std::span<const uint8_t> bytes, const stop_check& stop) {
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
}

std::string file::read_all() {
    std::string text;
    std::array<uint8_t, 1 << 16> chunk{};
    while (const size_t count = read_some(chunk, {}).value_or(0))
        text.append(chunk.begin(), chunk.begin() + static_cast<ptrdiff_t>(count));
    return text;
}

void file::truncate() {
    if (d_identity && !d_is_standard && ftruncate(d_descriptor, 0) != 0)
        fail("empty");
}

void file::fail(std::string_view action) const {
    const int error = errno;
    throw std::system_error(error, std::generic_category(),
                            fmt::format("cannot {} '{}'", action, d_name));
}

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
