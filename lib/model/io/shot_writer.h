#pragma once

#include "model/io/file.h"
#include "model/io/shot_format.h"

#include <vector>

namespace gr::qec {

/// Writes a shot file or pipe in constant memory.
class shot_writer {
public:
    /// Leaves what the file holds alone: see file::truncate().
    shot_writer(const std::string& path, shot_format format, const shot_layout& layout);

    /// Writes stream items at once, but for an incomplete ptb64 group.
    void write(const uint8_t* items, size_t count, const stop_check& stop);

    /// ptb64 cannot end inside a group. If it would, this writes the group with empty shots added,
    /// so that nothing is lost, and throws std::invalid_argument to say so.
    void finish(const stop_check& stop);

    /// The shots of an incomplete ptb64 group.
    size_t num_held() const { return d_group.empty() ? 0 : d_num_shots % ptb64_group; }

    file& target() { return d_file; }

private:
    void encode(const uint8_t* row);
    void encode_r8(const uint8_t* row);
    void encode_ptb64(const uint8_t* row);
    void encode_indices(const uint8_t* row);
    void flush(const stop_check& stop);

    /// Calls `visit` with the index of each bit that is set, ignoring the padding.
    template <class Visit>
    void for_each_one(const uint8_t* row, Visit visit) const;

    shot_format d_format;
    shot_layout d_layout;
    file d_file;
    std::vector<uint8_t> d_pending;
    std::vector<uint8_t> d_group;
    uint64_t d_num_shots = 0;
};

} // namespace gr::qec
