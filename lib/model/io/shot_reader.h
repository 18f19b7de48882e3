// Reads files and pipes of shots in any of Stim's six formats.

#pragma once

#include "model/io/file.h"
#include "model/io/shot_format.h"
#include "util/thread_pool.h"

#include <exception>
#include <vector>

namespace gr::qec {

/// Reads a shot file or pipe in constant memory. Stim's readers are not used because they cannot be
/// stopped while a pipe is silent, go a byte at a time, and do not say where bad input is.
class shot_reader {
public:
    /// Opens the file, or standard input for "-". Throws std::invalid_argument if it cannot be
    /// opened, if the format is `digits` or `floats`, or if a shot has no bits or too many.
    shot_reader(const std::string& path, shot_format format, const shot_layout& layout);

    /// Reads up to `max_shots` shots as packed stream items, and returns their number. The appended
    /// observables go to `appended`, which may be null. On a pipe it waits only for the first shot.
    /// It returns 0 at the end of the file, or if `stop` ended the wait. A blank line that is not a
    /// shot does not end the wait.
    ///
    /// Bad input throws std::invalid_argument, but only once every whole shot before it has been
    /// returned. Every later call throws the same error.
    size_t read(uint8_t* bits, uint8_t* appended, size_t max_shots, const stop_check& stop);

    /// Reads and discards the rest of the file, unless `stop` ends that first. It is not asked
    /// about a regular file. Throws what read() does.
    void skip_rest(const stop_check& stop);

    /// Returns the number of shots that have been read since the start or the last rewind().
    uint64_t num_shots() const { return d_num_shots; }
    /// Returns whether the file has ended and all of its shots have been read.
    bool at_end() const { return d_reached_eof && unread().empty() && d_group_shots_left == 0; }
    /// Starts again at the beginning of the file, which must be a regular one.
    void rewind();

    const file& source() const { return d_file; }

private:
    /// Returns the bytes that are in the buffer and have not been parsed yet.
    std::string_view unread() const { return {d_buffer.data() + d_begin, d_end - d_begin}; }
    /// Reads a large request from a regular b8 file straight into `bits`, on several threads, since
    /// its rows are already stream items. Returns the number of whole shots read, or 0 if this does
    /// not apply. A truncated last shot is left to next_shot().
    size_t read_in_place(uint8_t* bits, size_t max_shots);
    /// Appends more of the file to the buffer, which grows if one shot fills it. Returns false if
    /// `stop` ended the wait.
    bool read_more(const stop_check& stop);
    /// Refuses a file whose first bytes show that it is not in the stated format, and skips a
    /// byte-order mark. Returns false if `stop` ended the wait for those bytes.
    bool inspect_start(const stop_check& stop);
    /// Throws if the unread bytes are UTF-16, or are text while the format is binary.
    void refuse_text() const;

    // Each of these moves the next shot into d_row, or returns false if the buffer does not hold
    // all of it.
    bool next_shot();
    bool next_line();
    bool next_b8();
    bool next_r8();
    bool next_ptb64();

    /// Splits d_row into a stream item of bits and one of appended observables, with zero padding.
    void copy_row_out(uint8_t* bits, uint8_t* appended) const;
    /// Throws std::invalid_argument with the file, the present shot and line, and the cause.
    [[noreturn]] void fail(std::string_view cause) const;
    /// Throws the error for a binary file that ends in the middle of a shot.
    [[noreturn]] void fail_inside_shot() const;

    file d_file;
    shot_format d_format;
    shot_layout d_layout;

    std::vector<char> d_buffer;
    /// The threads of read_in_place().
    util::thread_pool d_readers;
    /// The unread bytes of d_buffer lie from d_begin up to d_end.
    size_t d_begin = 0;
    size_t d_end = 0;
    /// This is true once a read has met the end of the file. The buffer may still hold shots.
    bool d_reached_eof = false;
    /// This is true once inspect_start() has seen enough of the file.
    bool d_inspected = false;

    /// The present shot as a packed row, with its appended observables.
    std::vector<uint8_t> d_row;
    /// The present ptb64 group as 64 packed rows, of which the last d_group_shots_left are unread.
    std::vector<uint8_t> d_group;
    size_t d_group_shots_left = 0;
    uint64_t d_num_shots = 0;
    uint64_t d_num_lines = 0;
    /// The error that ended the reading, if any.
    std::exception_ptr d_error;
};

} // namespace gr::qec
