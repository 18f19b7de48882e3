// Implements the writing and the rotation of a recording's files, with POSIX calls, because a write
// that fails half-way must be taken back.

#include "recording/rotating_file.h"

#include <fmt/format.h>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <utility>

namespace gr::qec::recording {
namespace {

using ring::throw_for_errno;

/// Throws std::invalid_argument if there is a regular file at `path` that is not a recording.
void refuse_other_file(const std::string& path) {
    if (std::error_code absent; !std::filesystem::is_regular_file(path, absent))
        return;
    std::array<uint8_t, file_magic.size()> start{};
    std::ifstream input(path, std::ios::binary);
    input.read(reinterpret_cast<char*>(start.data()), start.size());
    if (!input.is_open() ||
        !std::equal(start.begin(), start.begin() + input.gcount(), file_magic.begin()))
        throw std::invalid_argument(
            fmt::format("'{}' is not a recording, so --record will not replace it", path));
}

struct stat status_of(const ring::file_descriptor& file) {
    struct stat status {};
    fstat(file.get(), &status);
    return status;
}

} // namespace

rotating_file::rotating_file(file_options options) : d_options(std::move(options)) {
    for (uint32_t age = 0; age < d_options.num_files; ++age)
        refuse_other_file(d_options.path_of(age));
    open_newest();
    if (d_is_regular && std::filesystem::is_symlink(d_options.path))
        throw std::invalid_argument(fmt::format(
            "'{}' is a link, which cannot be rotated: give --record the file's own path",
            d_options.path));
    if (d_size > 0)
        rotate();
}

/// Opens the newest file for appending, and locks it.
void rotating_file::open_newest() {
    // Without O_NONBLOCK, opening a pipe would wait for its reader.
    ring::file_descriptor opened(
        open(d_options.path.c_str(), O_WRONLY | O_CREAT | O_NONBLOCK | O_CLOEXEC, 0666));
    if (opened.get() < 0 || fcntl(opened.get(), F_SETFL, O_APPEND) != 0)
        throw_for_errno(errno, fmt::format("write '{}'", d_options.path));
    const struct stat status = status_of(opened);
    d_is_regular = S_ISREG(status.st_mode);
    if (d_is_regular && flock(opened.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        throw std::invalid_argument(
            fmt::format("another server is recording to '{}'", d_options.path));
    d_size = d_is_regular ? status.st_size : 0;
    d_file = std::move(opened);
}

/// Returns how many more bytes fit into the newest file.
uint64_t rotating_file::free_bytes() const {
    return d_is_regular ? d_options.max_file_bytes - std::min(d_options.max_file_bytes, d_size)
                        : UINT64_MAX;
}

/// Begins a new file if the newest has been deleted, has been changed by another process, or could
/// not be opened.
void rotating_file::reopen_if_lost() {
    const auto is_intact = [&](const struct stat& status) {
        return status.st_nlink > 0 && std::cmp_equal(status.st_size, d_size);
    };
    if (d_file.get() >= 0 && (!d_is_regular || is_intact(status_of(d_file))))
        return;
    d_file = ring::file_descriptor();
    refuse_other_file(d_options.path);
    open_newest();
    if (d_size > 0)
        rotate();
}

void rotating_file::rotate() {
    // Only the files before the first free name move, so a rotation that is tried again after a
    // failure deletes nothing more.
    uint32_t age = 0;
    while (age + 1 < d_options.num_files && access(d_options.path_of(age).c_str(), F_OK) == 0)
        ++age;
    if (age == 0 && unlink(d_options.path.c_str()) != 0 && errno != ENOENT)
        throw_for_errno(errno, fmt::format("replace '{}'", d_options.path));
    for (; age > 0; --age)
        if (rename(d_options.path_of(age - 1).c_str(), d_options.path_of(age).c_str()) != 0)
            throw_for_errno(errno, fmt::format("rotate '{}'", d_options.path_of(age - 1)));
    d_file = ring::file_descriptor();
    open_newest();
}

void rotating_file::append(byte_span data) {
    for (byte_span rest = data; !rest.empty();) {
        const ssize_t count = write(d_file.get(), rest.data(), rest.size());
        if (const int error = errno; count < 0 && error != EINTR) {
            // If the part that was written cannot be taken back, it must stay the file's end.
            if (d_is_regular && ftruncate(d_file.get(), static_cast<off_t>(d_size)) != 0)
                d_file = ring::file_descriptor();
            throw_for_errno(error, fmt::format("write '{}'", d_options.path));
        }
        rest = rest.subspan(std::max<ssize_t>(count, 0));
    }
    d_size += data.size();
}

} // namespace gr::qec::recording
