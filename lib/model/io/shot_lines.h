// Parses single lines of Stim's text formats for shots: 01, hits and dets.

#pragma once

#include "model/io/shot_format.h"

#include <cstdint>
#include <string_view>

namespace gr::qec {

/// Returns whether the format has one line of text for each shot.
bool is_text(shot_format format);

/// Returns the longest line that is accepted, in bytes. The limit is generous, and only keeps a
/// file with no line ends from filling memory.
size_t max_line_length(const shot_layout& layout);

/// Returns whether the line is a row of a table of 0s and 1s, with separators between them, and no
/// sensible line of hits. A list of hits that names only 0 and 1 has two entries at most.
bool is_row_of_bit_table(std::string_view line, const shot_layout& layout);

/// Sets the bits of the line's shot in `row`, which must start as zeros. Returns false for a blank
/// line, which holds no shot, except in the hits format, where it is a shot of zeros. Throws
/// std::invalid_argument with the cause alone, to which the caller adds the file and the line.
bool parse_shot_line(std::string_view line, shot_format format, const shot_layout& layout,
                     uint8_t* row);

} // namespace gr::qec
