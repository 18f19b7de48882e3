#include "model/io/stim_text.h"

#include "model/limits.h"

#include <fmt/format.h>

#include <algorithm>

namespace gr::qec {
namespace {

using stim::add_saturate;
using stim::mul_saturate;

/// Stim's formats are ASCII, so other characters can only be in comments or tags, or be mistakes.
std::string ascii_of_utf16(std::string_view bytes, bool little_endian) {
    std::string text;
    for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
        const char low = bytes[at + (little_endian ? 0 : 1)];
        const char high = bytes[at + (little_endian ? 1 : 0)];
        text += high == 0 ? low : '?';
    }
    return text;
}

std::string cleaned(const stim_text& source) {
    std::string decoded;
    std::string_view text = source.text;
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
        text = decoded = ascii_of_utf16(text.substr(2), text[0] == '\xff');
    else if (text.starts_with("\xef\xbb\xbf"))
        text.remove_prefix(3);
    if (text.find('\0') != std::string::npos)
        throw std::invalid_argument(
            fmt::format("{} is not text: it holds zero bytes", source.name));

    std::string clean;
    clean.reserve(text.size());
    for (size_t at = 0; at < text.size(); ++at) {
        if (text.substr(at, 2) == "\xc2\xa0") { // a no-break space, from a web page
            clean += ' ';
            ++at;
        } else if (text[at] == '\r') {
            if (text.substr(at, 2) != "\r\n")
                clean += '\n';
        } else {
            // Stim would take 0xff for the end of the file.
            clean += static_cast<uint8_t>(text[at]) < 0x80 ? text[at] : '?';
        }
    }
    return clean;
}

/// Stim's parser recurses, so the depth is checked before it runs.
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

template <class Parsed>
bool parses(std::string_view text) {
    try {
        const Parsed parsed(text);
        return true;
    } catch (const std::exception&) {
        return false;
    }
}

/// ", line N ('...')" for the first line that is wrong by itself. Stim's messages have no place.
template <class Parsed>
std::string place_of_fault(std::string_view text) {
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

template <class Parsed, class Other>
Parsed parse(const stim_text& source, std::string_view mix_up) {
    const std::string text = cleaned(source);
    check_nesting(text, source.name);
    try {
        return Parsed(text);
    } catch (const std::logic_error& error) {
        if (parses<Other>(text))
            throw std::invalid_argument(fmt::format("{} is {}", source.name, mix_up));
        throw std::invalid_argument(
            fmt::format("{}{}: {}", source.name, place_of_fault<Parsed>(text), error.what()));
    }
}

/// The unrolled size of a model. Stim's own counts wrap around on overflow.
struct dem_size {
    uint64_t errors = 0;
    uint64_t steps = 0;
    uint64_t shift = 0;
    uint64_t detectors = 0;
};

dem_size measure(const stim::DetectorErrorModel& dem) {
    dem_size size;
    const auto reach = [&](uint64_t count) {
        size.detectors = std::max(size.detectors, add_saturate(size.shift, count));
    };
    for (const stim::DemInstruction& step : dem.instructions) {
        size.steps = add_saturate(size.steps, 1 + step.target_data.size());
        if (step.type == stim::DemInstructionType::DEM_SHIFT_DETECTORS) {
            size.shift = add_saturate(size.shift, step.target_data[0].data);
        } else if (step.type == stim::DemInstructionType::DEM_REPEAT_BLOCK) {
            const uint64_t count = step.repeat_block_rep_count();
            const dem_size body = measure(step.repeat_block_body(dem));
            if (count > 0 && body.detectors > 0)
                reach(add_saturate(mul_saturate(body.shift, count - 1), body.detectors));
            size.errors = add_saturate(size.errors, mul_saturate(body.errors, count));
            size.steps = add_saturate(size.steps, mul_saturate(add_saturate(body.steps, 1), count));
            size.shift = add_saturate(size.shift, mul_saturate(body.shift, count));
        } else {
            if (step.type == stim::DemInstructionType::DEM_ERROR)
                size.errors = add_saturate(size.errors, 1);
            for (const stim::DemTarget& target : step.target_data)
                if (target.is_relative_detector_id())
                    reach(target.raw_id() + 1);
        }
    }
    return size;
}

uint64_t unrolled_size(const stim::Circuit& circuit) {
    uint64_t size = 1;
    for (const stim::CircuitInstruction& step : circuit.operations)
        size = add_saturate(size, step.gate_type == stim::GateType::REPEAT
                                      ? mul_saturate(unrolled_size(step.repeat_block_body(circuit)),
                                                     step.repeat_block_rep_count())
                                      : 1 + step.targets.size());
    return size;
}

/// Returns the number of measurements after the circuit, given the number before it.
uint64_t check_lookbacks(const stim::Circuit& circuit, uint64_t measured, std::string_view name) {
    for (const stim::CircuitInstruction& step : circuit.operations) {
        if (step.gate_type == stim::GateType::REPEAT) {
            const uint64_t after = check_lookbacks(step.repeat_block_body(circuit), measured, name);
            measured += (after - measured) * step.repeat_block_rep_count();
            continue;
        }
        for (const stim::GateTarget& target : step.targets)
            if (target.is_measurement_record_target() && target.qubit_value() > measured)
                throw std::invalid_argument(fmt::format(
                    "{}: '{}' looks back past the first measurement", name, excerpt(step.str())));
        measured += step.count_measurement_results();
    }
    return measured;
}

} // namespace

stim_text read_stim_text(const std::string& path) {
    file input(path, file::mode::read);
    return {input.name(), input.read_all(), input.identity()};
}

void check_limits(const stim::DetectorErrorModel& dem, std::string_view name) {
    const dem_size size = measure(dem);
    limits::detectors.check(size.detectors, name);
    limits::errors.check(size.errors, name);
    limits::model_size.check(size.steps, name);
    limits::observables.check(dem.count_observables(), name);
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
