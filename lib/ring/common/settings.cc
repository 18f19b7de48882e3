// Implements the parser of `--key=value` arguments and `key=value` endpoint words. Each lookup
// removes the words that it matches, so what remains is what nobody recognised.

#include "ring/common/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <iterator>
#include <sstream>

namespace gr::qec::ring {

uint64_t parse_number(const std::string& name, const std::string& text, uint64_t min_value,
                      uint64_t max_value) {
    uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto parsed = std::from_chars(text.data(), end, value);
    if (parsed.ec != std::errc() || parsed.ptr != end || value < min_value || value > max_value)
        throw std::invalid_argument(fmt::format("{} must be a number from {} to {}, not '{}'", name,
                                                min_value, max_value, text));
    return value;
}

/// Splits a line at white space.
settings settings::of_line(const std::string& line) {
    std::istringstream words(line);
    return {{std::istream_iterator<std::string>(words), {}}, ""};
}

std::optional<std::string> settings::take(const std::string& key) {
    const std::string bare = d_prefix + key;
    if (std::ranges::count(d_unread, bare) > 0)
        throw std::invalid_argument(fmt::format("{0} needs a value, as in {0}=VALUE", bare));
    std::optional<std::string> value;
    std::erase_if(d_unread, [&](const std::string& word) {
        if (!word.starts_with(bare + "="))
            return false;
        value = word.substr(bare.size() + 1);
        return true;
    });
    return value;
}

std::string settings::text(const std::string& key, const std::string& default_value) {
    return take(key).value_or(default_value);
}

uint64_t settings::number(const std::string& key, uint64_t default_value, uint64_t min_value,
                          uint64_t max_value) {
    const std::optional<std::string> value = take(key);
    return value ? parse_number(d_prefix + key, *value, min_value, max_value) : default_value;
}

bool settings::take_flag(const std::string& key) {
    return std::erase(d_unread, d_prefix + key) > 0;
}

/// Reads a ring's size from the keys `num-slots`, `slot-size` and `first-count`.
detail::geometry settings::shape(uint32_t default_slots, uint32_t max_slot_bytes) {
    constexpr uint64_t max_slots = 1 << 16;
    constexpr uint64_t max_ring_bytes = 64 << 20;
    const uint64_t num_slots = number("num-slots", default_slots, 1, max_slots);
    const uint64_t bytes =
        number("slot-size", default_slot_bytes, detail::header_bytes, max_slot_bytes);
    if (num_slots * bytes > max_ring_bytes)
        throw std::invalid_argument(fmt::format(
            "{} slots of {} bytes are more than the 64 MiB of a ring", num_slots, bytes));
    // The first frame's number is rounded down, so that it falls into slot 0.
    return {static_cast<uint32_t>(num_slots), static_cast<uint32_t>(bytes),
            number("first-count", 0, 0, INT64_MAX) / num_slots * num_slots};
}

} // namespace gr::qec::ring
