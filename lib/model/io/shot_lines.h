#pragma once

#include "model/io/shot_format.h"

#include <cstdint>
#include <string_view>

// The text formats, a line at a time.

namespace gr::qec {

inline constexpr std::string_view utf8_mark = "\xef\xbb\xbf";

bool is_text(shot_format format);

/// No valid line is longer, so a file with no line ends cannot fill memory.
size_t longest_line(const shot_layout& layout);

/// Sets the line's bits in a zeroed row. Returns false for a line that holds no shot: a blank one,
/// except in `hits`, where that is a shot of zeros. Throws std::invalid_argument with the cause.
bool parse_shot_line(std::string_view line, shot_format format, const shot_layout& layout,
                     uint8_t* row);

/// Whether every byte could be text. While that holds, more bytes may change looks_like_text().
bool could_be_text(std::string_view start);

/// What the start of a supposedly binary file really is, such as "text in the 01 format", or
/// nothing. Narrow shots can spell anything, so it takes a whole line of a shot format, or a good
/// deal of other text.
std::string_view looks_like_text(std::string_view start, const shot_layout& layout);

} // namespace gr::qec
