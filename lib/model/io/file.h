// Files and pipes whose waits can be interrupted, so that a flowgraph can stop while a pipe is
// silent or full.

#pragma once

#include <gnuradio/qec/api.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>

namespace gr::qec {

/// Identifies a regular file, whatever path or link leads to it.
struct file_identity {
    uint64_t device;
    uint64_t inode;
    bool operator==(const file_identity&) const = default;
};

/// A function that is called about every 50 ms during a wait on a pipe, and returns true to end the
/// wait. An empty one never ends it.
using stop_check = std::function<bool()>;

/// An open file or pipe. The path "-" is standard input or output. A path that cannot be opened
/// throws std::invalid_argument; a failed read or write throws std::system_error.
class file {
public:
    /// Whether a file is opened for reading or for writing.
    enum class mode { read, write };

    /// Opening for writing creates the file but leaves its contents alone.
    file(const std::string& path, mode access);
    file(const file&) = delete;
    file& operator=(const file&) = delete;
    ~file();

    /// Returns the printable() path, or "standard input" or "standard output", for messages.
    const std::string& name() const { return d_name; }

    /// Returns the identity of a regular file. It is empty for a pipe, a terminal or a device.
    const std::optional<file_identity>& identity() const { return d_identity; }

    /// Waits for at least one byte, reads what is available, and returns the number of bytes read.
    /// Returns 0 at the end of the file, and nothing if `stop` ended the wait.
    std::optional<size_t> read_some(std::span<uint8_t> into, const stop_check& stop);

    /// These get and set the offset of the next read. They need a regular file.
    uint64_t position();
    void seek(uint64_t offset);
    /// Fills `into` from that offset of a regular file, or as far as the file goes, and returns the
    /// number of bytes read. It leaves position() alone, so several threads may call it at once.
    size_t read_at(uint64_t offset, std::span<uint8_t> into) const;

    /// Reads from the present position to the end. This wait cannot be interrupted. Throws
    /// std::invalid_argument if the text does not fit in memory, as with an endless pipe.
    std::string read_all();

    /// Writes the bytes, and returns how many. That is all, unless `stop` ends a wait on a full
    /// pipe.
    size_t write(std::span<const uint8_t> bytes, const stop_check& stop);

    /// Empties a regular file, unless it is an inherited_output(), which stays as the shell made
    /// it.
    void truncate();

private:
    /// Waits for these poll() events, and returns false if `stop` ended the wait. A regular file is
    /// always ready.
    bool wait_until_ready(short events, const stop_check& stop);
    /// Throws std::system_error for errno, with the message "cannot <action> '<name>'".
    [[noreturn]] void fail(std::string_view action) const;

    std::string d_name;
    /// This is true if the descriptor is a duplicate of one that the process already had.
    bool d_is_inherited = false;
    int d_descriptor = -1;
    std::optional<file_identity> d_identity;
};

/// Returns the descriptor that an output's path stands for, if the output must go through it. That
/// holds for "-", and for a path such as /dev/stdout or /dev/fd/3 that names standard output,
/// standard error or a descriptor that appends. Opening such a path would start a log afresh.
QEC_API std::optional<int> inherited_output(const std::string& path);

/// Returns a file's name for a message. Control characters, and bytes that are not UTF-8, are
/// escaped as in "caf\xe9".
std::string printable(std::string_view name);

/// Returns the first 80 bytes of `text` for an error message, with unprintable bytes escaped.
std::string excerpt(std::string_view text);

} // namespace gr::qec
