#pragma once

#include "model/io/file.h"
#include "model/io/shot_format.h"
#include "util/thread_pool.h"

#include <exception>
#include <vector>

namespace gr::qec {

/// Reads a shot file or pipe in constant memory. Stim's readers are not used because they cannot be
/// stopped while a pipe is silent, go a byte at a time, and do not say where a fault is.
class shot_reader {
public:
    shot_reader(const std::string& path, shot_format format, const shot_layout& layout);

    /// Reads up to `most` shots as stream items, and returns how many. It waits only for the first,
    /// and returns 0 at the end or when stopped. `appended` may be null.
    ///
    /// A fault throws std::invalid_argument, but only once every whole shot before it is returned.
    size_t read(uint8_t* bits, uint8_t* appended, size_t most, const stop_check& stop);

    /// The shots that this pass over the file has returned.
    uint64_t num_shots() const { return d_num_shots; }
    bool at_end() const { return d_drained && unread().empty() && d_group_left == 0; }
    void rewind();

    const file& source() const { return d_file; }

private:
    std::string_view unread() const { return {d_buffer.data() + d_begin, d_end - d_begin}; }
    /// Rows of a regular b8 file are items as they are. Leaves the end of the file to next_shot().
    size_t read_in_place(uint8_t* bits, size_t most);
    bool read_more(const stop_check& stop);
    bool inspect_start(const stop_check& stop);
    void refuse_text() const;

    // Each moves the next shot into d_row, or returns false if the buffer does not hold all of it.
    bool next_shot();
    bool next_line();
    bool next_b8();
    bool next_r8();
    bool next_ptb64();

    void deliver(uint8_t* bits, uint8_t* appended) const;
    [[noreturn]] void fail(std::string_view cause) const;
    [[noreturn]] void fail_inside_shot() const;

    file d_file;
    shot_format d_format;
    shot_layout d_layout;

    std::vector<char> d_buffer;
    util::thread_pool d_readers;
    size_t d_begin = 0;
    size_t d_end = 0;
    bool d_drained = false;
    bool d_inspected = false;

    std::vector<uint8_t> d_row;
    std::vector<uint8_t> d_group;
    size_t d_group_left = 0;
    uint64_t d_num_shots = 0;
    uint64_t d_num_lines = 0;
    std::exception_ptr d_fault;
};

} // namespace gr::qec
