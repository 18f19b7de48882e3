// Guesses from a shot file's first bytes whether it is text, so that a file that is read in the
// wrong format is refused with a useful message.

#pragma once

#include "model/io/shot_format.h"

#include <string_view>

namespace gr::qec {

/// The byte-order mark with which some editors start a UTF-8 file.
inline constexpr std::string_view utf8_bom = "\xef\xbb\xbf";

/// Returns whether `start` begins with the byte-order mark of UTF-16, in either byte order.
bool has_utf16_bom(std::string_view start);

/// Returns whether every byte of `start` could be text. While that holds, more bytes may change the
/// answer of looks_like_text().
bool could_be_text(std::string_view start);

/// Returns a description of the text that a file starts with, such as "text in the 01 format", or
/// an empty string if it may well be binary shots of this layout. Narrow shots can spell anything,
/// so the evidence must be a whole line of a shot format, or a good deal of other text.
std::string_view looks_like_text(std::string_view start, const shot_layout& layout);

} // namespace gr::qec
