#pragma once

#include "model/io/file.h"

#include <stim/circuit/circuit.h>
#include <stim/dem/detector_error_model.h>

#include <optional>
#include <string>

namespace gr::qec {

/// A circuit or a model as text, and where it came from.
struct stim_text {
    std::string name;
    std::string text;
    std::optional<file_identity> origin;
};

stim_text read_stim_text(const std::string& path);

/// Both take any line ending, byte-order mark and UTF-16, and name the line of a fault. Both refuse
/// what is past the limits, without unrolling it.
stim::DetectorErrorModel parse_dem(const stim_text& source);
stim::Circuit parse_circuit(const stim_text& source);

void check_limits(const stim::DetectorErrorModel& dem, std::string_view name);
void check_limits(const stim::Circuit& circuit, std::string_view name);

} // namespace gr::qec
