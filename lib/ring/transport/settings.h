#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/ring/detail/position.h>

#include <optional>
#include <string>
#include <vector>

namespace gr::qec::ring {

/// Throws std::invalid_argument, with the name, unless all of the text is a number in that range.
uint64_t number_of(const std::string& name, const std::string& text, uint64_t min_value,
                   uint64_t max_value);

/// A provider's `--key=value` arguments, or an endpoint's `key=value` words. The last of a key
/// wins. A bad value throws std::invalid_argument.
class QEC_API settings {
public:
    static settings of_arguments(std::vector<std::string> words) {
        return {std::move(words), "--"};
    }
    static settings of_line(const std::string& line);

    std::optional<std::string> take(const std::string& key);
    std::string text(const std::string& key, const std::string& default_value);
    uint64_t number(const std::string& key, uint64_t default_value, uint64_t min_value,
                    uint64_t max_value);
    bool is_set(const std::string& key);

    /// From `num-slots`, `slot-size` and `first-count`.
    detail::geometry shape(uint32_t default_slots, uint32_t max_slot_bytes);

    /// The words that nobody has asked for.
    std::vector<std::string> unread() const { return d_unread; }

private:
    settings(std::vector<std::string> words, std::string prefix)
        : d_unread(std::move(words)), d_prefix(std::move(prefix)) {}

    std::vector<std::string> d_unread;
    std::string d_prefix;
};

constexpr uint32_t default_slot_bytes = 256;

} // namespace gr::qec::ring
