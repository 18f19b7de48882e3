// Writes files and pipes of shots in any of Stim's six formats, or as decimal digits.

#pragma once

#include "model/io/file.h"
#include "model/io/shot_format.h"

#include <vector>

namespace gr::qec {

/// Writes a shot file or pipe in constant memory.
class shot_writer {
public:
    /// Opens or creates the file, or takes standard output for "-". It leaves the file's contents
    /// alone, so the caller empties it with target().truncate(). Throws std::invalid_argument if
    /// the file cannot be opened or the format cannot hold such shots.
    shot_writer(const std::string& path, shot_format format, const shot_layout& layout);

    /// Writes `count` packed stream items before it returns. Only the shots of an incomplete ptb64
    /// group are held back. If `stop` ends a wait on a full pipe, bytes are dropped.
    void write(const uint8_t* items, size_t count, const stop_check& stop);

    /// Ends the output. A ptb64 file cannot end inside a group. If it would, this writes the group
    /// with empty shots added, so that nothing is lost, and throws std::invalid_argument to say so.
    void finish(const stop_check& stop);

    /// Returns the number of shots that are held back in an incomplete ptb64 group.
    size_t num_held() const { return d_group.empty() ? 0 : d_num_shots % ptb64_group; }

    file& target() { return d_file; }

private:
    // Each of these appends the encoding of `count` shots to d_pending, and counts them.
    void encode(const uint8_t* rows, size_t count);
    void encode_zero_one(const uint8_t* rows, size_t count);
    void encode_b8(const uint8_t* rows, size_t count);
    // Each of these appends one shot's encoding. For ptb64, that happens only when the shot
    // completes its group.
    void encode_r8(const uint8_t* row);
    void encode_ptb64(const uint8_t* row);
    void encode_indices(const uint8_t* row);
    /// Writes d_pending to the file. If `stop` ends a wait on a full pipe, it returns false and
    /// keeps the rest, which a flowgraph that was only locked still has to deliver.
    bool flush(const stop_check& stop);

    /// Calls `visit` with the index of each bit that is set, ignoring the padding.
    template <class Visit>
    void for_each_one(const uint8_t* row, Visit visit) const;

    shot_format d_format;
    shot_layout d_layout;
    file d_file;
    /// The encoded bytes that have not been written yet.
    std::vector<uint8_t> d_pending;
    /// The incomplete ptb64 group, already transposed. It is empty between groups.
    std::vector<uint8_t> d_group;
    uint64_t d_num_shots = 0;
};

} // namespace gr::qec
