// The formats of shot files, and the layout of the bits of one shot in such a file.

#pragma once

#include <cstddef>
#include <string>

namespace gr::qec {

/// Stim's six result formats, and two that write each item as a decimal number on a line: `digits`
/// for a byte such as a status, and `floats` for a float such as a gap. `zero_one` is Stim's "01".
enum class shot_format { zero_one, b8, r8, ptb64, hits, dets, digits, floats };

/// The ptb64 format stores shots in transposed groups of this many.
inline constexpr size_t ptb64_group = 64;

/// Returns the format of that name, such as "01" or "b8". Throws std::invalid_argument for an
/// unknown name.
shot_format parse_shot_format(const std::string& name);
/// Returns the name that parse_shot_format() takes for this format.
std::string_view name_of(shot_format format);

/// Returns the letter that precedes an index in the dets format: D for "detectors", L for
/// "observables" and M for "measurements". Throws std::invalid_argument for any other word.
char dets_prefix(const std::string& kind);

/// The bits that one shot in a file holds.
struct shot_layout {
    /// The number of detectors, observables or measurements, without any appended observables.
    size_t num_bits = 0;
    /// The letter that precedes the indices of those bits in the dets format.
    char prefix = 'D';
    /// The number of observables that follow those bits directly, even within a byte.
    size_t num_appended = 0;

    size_t width() const { return num_bits + num_appended; }
};

} // namespace gr::qec
