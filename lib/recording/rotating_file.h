// The files of a recording on disk: the one that is being written, and the older ones that it has
// been rotated to.

#pragma once

#include "recording/format.h"
#include "ring/common/file_descriptor.h"

namespace gr::qec::recording {

/// Where a recording goes, and how much of the disk it may take.
struct file_options {
    std::string path;
    /// The size at which a file is full.
    uint64_t max_file_bytes = uint64_t{256} << 20;
    /// The number of files that are kept: PATH, then PATH.1 and so on, from the newest to the
    /// oldest.
    uint32_t num_files = 4;

    /// Returns the path of the file that is `age` rotations old.
    std::string path_of(uint32_t age) const {
        return age == 0 ? path : path + "." + std::to_string(age);
    }
};

/// Appends to a recording's newest file. A pipe or a device is written as it is, and never rotated.
/// Failures throw std::invalid_argument, and the object may be used again after one.
class rotating_file {
public:
    /// Opens an empty file, after rotating the files of an earlier run. It refuses to touch a file
    /// that is not a recording, or that another server is writing.
    explicit rotating_file(file_options options);

    /// Returns how many bytes the newest file has.
    uint64_t size() const { return d_size; }
    /// Returns how many more bytes fit into the newest file.
    uint64_t free_bytes() const;

    /// Begins a new file if the newest has been deleted, has been changed by another process, or
    /// could not be opened.
    void reopen_if_lost();
    /// Begins a new file, and deletes the oldest if there would be too many.
    void rotate();
    /// Appends all of `data`. If that fails, a regular file is left as it was.
    void append(byte_span data);

private:
    /// Opens the newest file for appending, and locks it.
    void open_newest();

    const file_options d_options;
    ring::file_descriptor d_file;
    bool d_is_regular = true;
    uint64_t d_size = 0;
};

} // namespace gr::qec::recording
