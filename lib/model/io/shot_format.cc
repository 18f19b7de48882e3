// Converts between the formats of shot files and the names that users give them.

#include "model/io/shot_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace gr::qec {
namespace {

/// The formats' names, in the order of the enumerators of shot_format.
constexpr std::array<std::string_view, 8> names{"01",   "b8",   "r8",     "ptb64",
                                                "hits", "dets", "digits", "floats"};

} // namespace

shot_format parse_shot_format(const std::string& name) {
    const auto* found = std::ranges::find(names, name);
    if (found == names.end())
        throw std::invalid_argument(
            fmt::format("unknown shot format '{}': use 01, b8, r8, ptb64, hits or dets", name));
    return static_cast<shot_format>(found - names.begin());
}

std::string_view name_of(shot_format format) { return names.at(static_cast<size_t>(format)); }

/// Returns the letter that precedes an index in the dets format: D for "detectors", L for
/// "observables" and M for "measurements".
char dets_prefix(const std::string& kind) {
    if (kind == "detectors")
        return 'D';
    if (kind == "observables")
        return 'L';
    if (kind == "measurements")
        return 'M';
    throw std::invalid_argument(
        fmt::format("unknown kind of shot '{}': use detectors, observables or measurements", kind));
}

} // namespace gr::qec
