// Parses Stim circuits and detector error models. The text is first normalised to ASCII with LF
// line ends, and then given to Stim's parser. A syntax error is traced to its line, and the result
// is checked against the size limits without unrolling its loops.

#include "model/io/stim_text.h"

#include "model/io/text_file.h"
#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec {
namespace {

using stim::add_saturate;
using stim::mul_saturate;

/// Throws std::invalid_argument if the text is one line to Stim, and its comment runs past a line
/// end that Stim does not know. The comment would otherwise hide every instruction after it.
void check_line_ends(std::string_view text, std::string_view name) {
    const std::string_view lines = text.substr(0, text.find_last_not_of('\n') + 1);
    if (lines.find('\n') != std::string_view::npos)
        return;
    const std::string_view comment = lines.substr(std::min(lines.find('#'), lines.size()));
    for (const std::string_view line_end : {"\v", "\f", "\u0085", "\u2028", "\u2029"})
        if (comment.find(line_end) != std::string_view::npos)
            throw std::invalid_argument(
                fmt::format("{}: its lines must end in LF, CRLF or CR, not in a vertical tab, a "
                            "form feed, U+0085, U+2028 or U+2029",
                            name));
}

/// Returns the plain text with '?' for each byte that is not ASCII. Stim's formats are ASCII, so
/// other characters can only be in comments or tags, or be mistakes. Stim would take 0xff for the
/// end of the file.
std::string normalised_text(const stim_text& source) {
    std::string text = plain_text(source.text, source.name);
    check_line_ends(text, source.name);
    std::ranges::replace_if(
        text, [](uint8_t byte) { return byte >= 0x80; }, '?');
    return text;
}

/// Throws std::invalid_argument if repeat blocks are nested past the limit. Stim's parser recurses,
/// so this is checked before it runs. Braces in comments and tags do not count.
void check_nesting(std::string_view text, std::string_view name) {
    uint64_t depth = 0;
    char skip_until = 0;
    for (const char letter : text) {
        if (skip_until != 0)
            skip_until = letter == skip_until || letter == '\n' ? '\0' : skip_until;
        else if (letter == '#' || letter == '[')
            skip_until = letter == '#' ? '\n' : ']';
        else if (letter == '{')
            limits::nesting.check(++depth, name);
        else if (letter == '}' && depth > 0)
            --depth;
    }
}

/// Returns whether Stim accepts the text as a `Parsed`.
template <class Parsed>
bool parses(std::string_view text) {
    try {
        const Parsed parsed(text);
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

/// Returns ", line N ('...')" for the first line that does not parse by itself, or an empty string
/// if every line does. Stim's own messages give no line.
template <class Parsed>
std::string syntax_error_location(std::string_view text) {
    for (size_t number = 1; !text.empty(); ++number) {
        const std::string_view line = text.substr(0, text.find('\n'));
        text.remove_prefix(std::min(text.size(), line.size() + 1));
        const std::string_view code = line.substr(0, line.find('#'));
        if (code.find('}') != std::string::npos)
            continue;
        const bool opens_block = code.find('{') != std::string::npos;
        if (!parses<Parsed>(std::string(line) + (opens_block ? "\n}" : "")))
            return fmt::format(", line {} ('{}')", number, excerpt(line));
    }
    return "";
}

/// Parses the text as a `Parsed`, or throws std::invalid_argument. If the text is a valid `Other`,
/// the user has mixed up circuit and model, and the message says that it is `mix_up`.
template <class Parsed, class Other>
Parsed parse(const stim_text& source, std::string_view mix_up) {
    const std::string text = normalised_text(source);
    check_nesting(text, source.name);
    try {
        return Parsed(text);
    } catch (const std::logic_error& error) {
        if (parses<Other>(text))
            throw std::invalid_argument(fmt::format("{} is {}", source.name, mix_up));
        throw std::invalid_argument(fmt::format("{}{}: {}", source.name,
                                                syntax_error_location<Parsed>(text), error.what()));
    }
}

/// The size of a model once its loops are unrolled. These counts saturate at UINT64_MAX, whereas
/// Stim's own wrap around on overflow.
struct dem_size {
    uint64_t errors = 0;
    /// The number of instructions, targets and loop iterations.
    uint64_t steps = 0;
    /// The sum of all detector shifts.
    uint64_t shift = 0;
    /// One more than the highest detector that is named.
    uint64_t detectors = 0;
};

/// Returns the model's unrolled size, visiting each loop's body only once.
dem_size unrolled_size_of(const stim::DetectorErrorModel& dem) {
    dem_size size;
    const auto include_detectors = [&](uint64_t count) {
        size.detectors = std::max(size.detectors, add_saturate(size.shift, count));
    };
    for (const stim::DemInstruction& instruction : dem.instructions) {
        size.steps = add_saturate(size.steps, 1 + instruction.target_data.size());
        if (instruction.type == stim::DemInstructionType::DEM_SHIFT_DETECTORS) {
            size.shift = add_saturate(size.shift, instruction.target_data[0].data);
        } else if (instruction.type == stim::DemInstructionType::DEM_REPEAT_BLOCK) {
            const uint64_t count = instruction.repeat_block_rep_count();
            const dem_size body = unrolled_size_of(instruction.repeat_block_body(dem));
            if (count > 0 && body.detectors > 0)
                include_detectors(
                    add_saturate(mul_saturate(body.shift, count - 1), body.detectors));
            size.errors = add_saturate(size.errors, mul_saturate(body.errors, count));
            size.steps = add_saturate(size.steps, mul_saturate(add_saturate(body.steps, 1), count));
            size.shift = add_saturate(size.shift, mul_saturate(body.shift, count));
        } else {
            if (instruction.type == stim::DemInstructionType::DEM_ERROR)
                size.errors = add_saturate(size.errors, 1);
            for (const stim::DemTarget& target : instruction.target_data)
                if (target.is_relative_detector_id())
                    include_detectors(target.raw_id() + 1);
        }
    }
    return size;
}

/// Returns the circuit's number of instructions, targets and loop iterations once its loops are
/// unrolled. The count saturates at UINT64_MAX.
uint64_t unrolled_size(const stim::Circuit& circuit) {
    uint64_t size = 1;
    for (const stim::CircuitInstruction& instruction : circuit.operations)
        size = add_saturate(
            size, instruction.gate_type == stim::GateType::REPEAT
                      ? mul_saturate(unrolled_size(instruction.repeat_block_body(circuit)),
                                     instruction.repeat_block_rep_count())
                      : 1 + instruction.targets.size());
    return size;
}

/// Throws std::invalid_argument if a rec[-k] target precedes the first measurement. It takes the
/// number of measurements before the circuit, and returns the number after it. Only a loop's first
/// iteration is checked, because that has the fewest measurements behind it.
uint64_t check_lookbacks(const stim::Circuit& circuit, uint64_t measured, std::string_view name) {
    for (const stim::CircuitInstruction& instruction : circuit.operations) {
        if (instruction.gate_type == stim::GateType::REPEAT) {
            const uint64_t after =
                check_lookbacks(instruction.repeat_block_body(circuit), measured, name);
            measured += (after - measured) * instruction.repeat_block_rep_count();
            continue;
        }
        for (const stim::GateTarget& target : instruction.targets)
            if (target.is_measurement_record_target() && target.qubit_value() > measured)
                throw std::invalid_argument(
                    fmt::format("{}: '{}' looks back past the first measurement", name,
                                excerpt(instruction.str())));
        measured += instruction.count_measurement_results();
    }
    return measured;
}

} // namespace

stim_text read_stim_text(const std::string& path) {
    file input(path, file::mode::read);
    return {input.name(), input.read_all(), input.identity()};
}

void check_limits(const stim::DetectorErrorModel& dem, std::string_view name) {
    const dem_size size = unrolled_size_of(dem);
    limits::detectors.check(size.detectors, name);
    limits::errors.check(size.errors, name);
    limits::model_size.check(size.steps, name);
    limits::observables.check(dem.count_observables(), name);
    check_memory_to_unroll(size.detectors, size.errors, size.steps, name);
}

void check_limits(const stim::Circuit& circuit, std::string_view name) {
    limits::detectors.check(circuit.count_detectors(), name);
    limits::measurements.check(circuit.count_measurements(), name);
    limits::circuit_size.check(unrolled_size(circuit), name);
    limits::observables.check(circuit.count_observables(), name);
    limits::qubits.check(circuit.count_qubits(), name);
    limits::sweep_bits.check(circuit.count_sweep_bits(), name);
}

stim::DetectorErrorModel parse_dem(const stim_text& source) {
    auto dem = parse<stim::DetectorErrorModel, stim::Circuit>(
        source, "a circuit, not a detector error model");
    check_limits(dem, source.name);
    return dem;
}

stim::Circuit parse_circuit(const stim_text& source) {
    auto circuit = parse<stim::Circuit, stim::DetectorErrorModel>(
        source, "a detector error model, not a circuit");
    check_limits(circuit, source.name);
    check_lookbacks(circuit, 0, source.name);
    return circuit;
}

} // namespace gr::qec
