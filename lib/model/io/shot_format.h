#pragma once

#include <cstddef>
#include <string>

namespace gr::qec {

/// Stim's six formats, and `digits`: a one-byte item as a number on a line, for statuses.
enum class shot_format { zero_one, b8, r8, ptb64, hits, dets, digits };

/// ptb64 stores shots in groups of this many.
inline constexpr size_t ptb64_group = 64;

shot_format parse_shot_format(const std::string& name);
std::string_view name_of(shot_format format);

/// The letter before an index in `dets`, for "detectors", "observables" or "measurements".
char dets_prefix(const std::string& kind);

/// What one shot in a file holds.
struct shot_layout {
    size_t num_bits = 0;
    char prefix = 'D';
    /// Observables that follow those bits at once, even within a byte.
    size_t num_appended = 0;

    size_t width() const { return num_bits + num_appended; }
};

} // namespace gr::qec
