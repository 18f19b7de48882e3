#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace gr::qec {

/// Tells a regular file from every other, whatever path or link leads to it.
struct file_identity {
    uint64_t device;
    uint64_t inode;
    bool operator==(const file_identity&) const = default;
};

/// Asked now and then during a wait on a pipe. True ends the wait.
using stop_check = std::function<bool()>;

/// An open file or pipe. The path "-" is standard input or output. A path that cannot be opened
/// throws std::invalid_argument; a failed read or write throws std::system_error.
class file {
public:
    enum class mode { read, write };

    /// Opening for writing creates the file but leaves its contents alone.
    file(const std::string& path, mode access);
    file(const file&) = delete;
    file& operator=(const file&) = delete;
    ~file();

    /// The path, or "standard input" or "standard output".
    const std::string& name() const { return d_name; }

    /// Empty unless this is a regular file.
    const std::optional<file_identity>& identity() const { return d_identity; }

    /// Reads what is there, waiting for the first byte. Returns 0 at the end, and nothing if
    /// stopped.
    std::optional<size_t> read_some(std::span<uint8_t> into, const stop_check& stop);

    /// Of a regular file: the offset of the next read.
    uint64_t position();
    void seek(uint64_t offset);
    /// Fills `into` from that offset, or as far as the file goes. Any number of threads may.
    size_t read_at(uint64_t offset, std::span<uint8_t> into) const;

    /// All that is left.
    std::string read_all();

    /// Writes everything, unless stopped while a pipe is full.
    void write(std::span<const uint8_t> bytes, const stop_check& stop);

    /// Empties a regular file that was opened by path. Standard output stays as the shell made it.
    void truncate();

private:
    bool wait_until_ready(short events, const stop_check& stop);
    [[noreturn]] void fail(std::string_view doing) const;

    std::string d_name;
    bool d_is_standard;
    int d_descriptor = -1;
    std::optional<file_identity> d_identity;
};

/// The start of `text`, safe to show in a message.
std::string excerpt(std::string_view text);

} // namespace gr::qec
