// The one reader of whole text files: circuits, error models, statistics and saved syndromes.

#pragma once

#include "model/io/file.h"

#include <gnuradio/qec/api.h>

#include <string>
#include <string_view>

namespace gr::qec {

/// Returns a file's contents as UTF-8 with no byte-order mark, with LF line ends, and with a plain
/// space for each no-break space. A file that starts with the byte-order mark of UTF-16 is
/// converted. In any other, bytes that are not UTF-8 are kept, since they may be in a comment.
///
/// Throws std::invalid_argument, with `name`, if the text has zero bytes or is broken UTF-16.
QEC_API std::string plain_text(std::string_view contents, std::string_view name);

/// Reads a whole file, or standard input for "-", and returns its plain_text(). Throws
/// std::invalid_argument if it cannot be opened.
QEC_API std::string read_text(const std::string& path);

} // namespace gr::qec
