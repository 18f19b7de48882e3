// Parses the key=value words with which transports are configured and endpoints are described.

#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring {

/// Parses all of `text` as a decimal number from `min_value` to `max_value`. Otherwise it throws
/// std::invalid_argument, with a message that starts with `name`.
uint64_t parse_number(const std::string& name, const std::string& text, uint64_t min_value,
                      uint64_t max_value);

/// A provider's `--key=value` arguments, or an endpoint's `key=value` words. Reading a key removes
/// its words, so that those left over can be reported. If a key is repeated, the last value wins. A
/// bad value throws std::invalid_argument.
class QEC_API settings {
public:
    /// Takes arguments whose keys start with "--".
    static settings of_arguments(std::vector<std::string> words) {
        return {std::move(words), "--"};
    }
    /// Splits a line at white space. Its keys have no prefix.
    static settings of_line(const std::string& line);

    /// Returns a key's value, if it is present. Throws if the key appears without a value.
    std::optional<std::string> take(const std::string& key);
    /// These return a key's value, or `default_value` if the key is absent.
    std::string text(const std::string& key, const std::string& default_value);
    uint64_t number(const std::string& key, uint64_t default_value, uint64_t min_value,
                    uint64_t max_value);
    /// Returns whether a flag without a value, such as `--pinned-rings`, is present, and marks it
    /// as read.
    bool take_flag(const std::string& key);

    /// Reads a ring's size from the keys `num-slots`, `slot-size` and `first-count`. Throws if the
    /// ring would be larger than 64 MiB.
    detail::geometry shape(uint32_t default_slots, uint32_t max_slot_bytes);

    /// Returns the words that nobody has asked for.
    std::vector<std::string> unread() const { return d_unread; }

private:
    settings(std::vector<std::string> words, std::string prefix)
        : d_unread(std::move(words)), d_prefix(std::move(prefix)) {}

    std::vector<std::string> d_unread;
    /// What stands before each key: "--" or nothing.
    std::string d_prefix;
};

/// The size of a slot when no `slot-size` is given.
constexpr uint32_t default_slot_bytes = 256;

} // namespace gr::qec::ring
