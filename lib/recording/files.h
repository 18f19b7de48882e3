// Reads a recording from files, and writes its shots to one. The rest of the reader uses no file.

#pragma once

#include "recording/shots.h"

namespace gr::qec::recording {

/// Reads a file or a pipe, or standard input for "-", and adds it as contents::add_file() does.
QEC_API void read_file(contents& into, const std::string& path);

/// Writes shots of `num_bits` bits to a file or to "-", in the format of Stim's that has that name.
/// Throws std::invalid_argument, before it changes the file, if the format cannot hold them.
QEC_API void write_shots(const packed_shots& shots, size_t num_bits, bool are_detectors,
                         const std::string& path, const std::string& format);

} // namespace gr::qec::recording
