// Reads Stim circuits and detector error models from text, with checks that Stim's parsers lack:
// other encodings, line numbers in messages, and limits on size.

#pragma once

#include "model/io/file.h"

#include <stim/circuit/circuit.h>
#include <stim/dem/detector_error_model.h>

#include <optional>
#include <string>

namespace gr::qec {

/// The text of a circuit or a model, and where it came from.
struct stim_text {
    /// What error messages call the text, such as its file's path.
    std::string name;
    std::string text;
    /// The regular file that it was read from, if any.
    std::optional<file_identity> origin;
};

/// Reads a whole file, or standard input for "-". Throws std::invalid_argument if it cannot be
/// opened.
stim_text read_stim_text(const std::string& path);

/// These parse the text, which may have any line ending, a byte-order mark, or be UTF-16. They
/// throw std::invalid_argument for a syntax error, naming its line where one line is at fault, and
/// for input that is past the size limits.
stim::DetectorErrorModel parse_dem(const stim_text& source);
stim::Circuit parse_circuit(const stim_text& source);

/// These throw std::invalid_argument if the input is past one of the size limits. They do not
/// unroll its loops. `name` is what the message calls the input.
void check_limits(const stim::DetectorErrorModel& dem, std::string_view name);
void check_limits(const stim::Circuit& circuit, std::string_view name);

} // namespace gr::qec
