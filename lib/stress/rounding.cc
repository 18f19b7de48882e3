// Compares a stream's numbers with those of a reference run. A sum that nearly cancels has the
// rounding error of its terms, so the tolerance follows the largest number nearby.

#include "stress/rounding.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace gr::qec::stress {
namespace {

constexpr float relative_tolerance = 1e-5F;
/// This many numbers on either side of one count as nearby.
constexpr size_t num_neighbours = 8;
/// Beyond these magnitudes, the bytes are probably integers or packed bits, and must be equal.
constexpr float min_magnitude = 1e-15F;
constexpr float max_magnitude = 1e15F;

float float_at(const void* bytes, size_t index) {
    float value = 0;
    std::memcpy(&value, static_cast<const uint8_t*>(bytes) + index * sizeof(float), sizeof(float));
    return value;
}

} // namespace

void undo_rounding(std::span<uint8_t> items, std::string_view reference, size_t offset) {
    const size_t num_known = reference.size() / sizeof(float);
    const size_t first = offset / sizeof(float);
    const size_t end = std::min(num_known, first + items.size() / sizeof(float));
    for (size_t index = first; index < end; ++index) {
        const float expected = float_at(reference.data(), index);
        const float found = float_at(items.data(), index - first);
        if (found == expected)
            continue;
        float magnitude = 0;
        for (size_t near = index - std::min(index, num_neighbours);
             near < std::min(num_known, index + num_neighbours + 1); ++near)
            magnitude = std::max(magnitude, std::abs(float_at(reference.data(), near)));
        if (magnitude >= min_magnitude && magnitude <= max_magnitude &&
            std::abs(found - expected) <= relative_tolerance * magnitude)
            std::memcpy(&items[(index - first) * sizeof(float)], &expected, sizeof(float));
    }
}

} // namespace gr::qec::stress
