#include "model/io/shot_lines.h"

#include "model/io/file.h"
#include "util/bits.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <stdexcept>

namespace gr::qec {
namespace {

constexpr std::string_view blanks = " \t\r";
constexpr size_t npos = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Removes and returns what precedes the first separator.
std::string_view take_word(std::string_view& text, std::string_view separators) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    return word;
}

size_t parse_index(std::string_view digits, std::string_view word, std::string_view format) {
    size_t index = 0;
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, index);
    if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end)
        throw std::invalid_argument(
            fmt::format("'{}' is no index in the {} format", excerpt(word), format));
    return parsed.ec == std::errc() ? index : SIZE_MAX;
}

void parse_zero_one(std::string_view line, const shot_layout& layout, uint8_t* row) {
    if (std::ranges::any_of(line, [](char digit) { return (digit | 1) != '1'; }))
        throw std::invalid_argument(fmt::format(
            "'{}' is not in the 01 format", excerpt(line.substr(line.find_first_not_of("01")))));
    if (line.size() != layout.width())
        throw std::invalid_argument(
            fmt::format("it has {} bits, but {} are expected", line.size(), layout.width()));
    for (size_t bit = line.find('1'); bit != npos; bit = line.find('1', bit + 1))
        util::flip_bit(row, bit);
}

void parse_hits(std::string_view line, const shot_layout& layout, uint8_t* row) {
    if (line.ends_with(','))
        throw std::invalid_argument("it ends with a comma");
    while (!line.empty()) {
        const std::string_view word = trimmed(take_word(line, ","));
        // A file in the 01 format would otherwise read as small indices.
        const bool has_leading_zero = word.size() > 1 && word[0] == '0';
        const size_t bit = parse_index(has_leading_zero ? "" : word, word, "hits");
        if (bit >= layout.width())
            throw std::invalid_argument(fmt::format("it names bit {}, but {} bits are expected",
                                                    excerpt(word), layout.width()));
        util::flip_bit(row, bit);
    }
}

void parse_dets(std::string_view line, const shot_layout& layout, uint8_t* row) {
    const auto upper = [](char letter) { return static_cast<char>(letter & ~0x20); };
    const std::string_view first = take_word(line, blanks);
    if (!std::ranges::equal(first, std::string_view("SHOT"), {}, upper))
        throw std::invalid_argument(
            fmt::format("a line in the dets format starts with 'shot', not '{}'", excerpt(first)));
    while (!line.empty()) {
        const std::string_view word = take_word(line, blanks);
        if (word.empty())
            continue;
        const size_t index = parse_index(word.substr(1), word, "dets");
        const bool is_main = upper(word[0]) == layout.prefix;
        if (!is_main && (upper(word[0]) != 'L' || layout.num_appended == 0))
            throw std::invalid_argument(fmt::format(
                "it names '{}', but only {} entries are expected{}", excerpt(word), layout.prefix,
                upper(word[0]) == 'L' ? " (does the file include appended observables?)" : ""));
        const size_t count = is_main ? layout.num_bits : layout.num_appended;
        if (index >= count)
            throw std::invalid_argument(
                fmt::format("it names '{}', but {} such bits are expected", excerpt(word), count));
        const size_t bit = is_main ? index : layout.num_bits + index;
        if (!util::get_bit(row, bit))
            util::flip_bit(row, bit);
    }
}

std::string_view without_mark(std::string_view start) {
    return start.substr(start.starts_with(utf8_mark) ? utf8_mark.size() : 0);
}

bool has_utf16_mark(std::string_view start) {
    return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

bool is_text_byte(char byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\r' || byte == '\t';
}

bool is_utf16(std::string_view start) {
    if (!has_utf16_mark(start))
        return false;
    for (size_t at = 2; at < start.size(); ++at)
        if ((at % 2 == 0) == (start[0] == '\xff') ? !is_text_byte(start[at]) : start[at] != 0)
            return false;
    return true;
}

} // namespace

bool is_text(shot_format format) {
    return format != shot_format::b8 && format != shot_format::r8 && format != shot_format::ptb64;
}

size_t longest_line(const shot_layout& layout) { return 16 * layout.width() + (1 << 20); }

bool parse_shot_line(std::string_view line, shot_format format, const shot_layout& layout,
                     uint8_t* row) {
    line = trimmed(line);
    if (line.find('\r') != npos)
        throw std::invalid_argument("lines end in a bare CR: save the file with LF or CRLF");
    if (format == shot_format::hits)
        parse_hits(line, layout, row);
    else if (line.empty())
        return false;
    else if (format == shot_format::dets)
        parse_dets(line, layout, row);
    else
        parse_zero_one(line, layout, row);
    return true;
}

bool could_be_text(std::string_view start) {
    return utf8_mark.starts_with(start) || is_utf16(start) ||
           std::ranges::all_of(without_mark(start), is_text_byte);
}

std::string_view looks_like_text(std::string_view start, const shot_layout& layout) {
    constexpr size_t shortest_utf16 = 6;
    constexpr size_t shortest_other_text = 64;
    if (is_utf16(start) && start.size() >= shortest_utf16)
        return "UTF-16 text";
    const bool is_marked = start.starts_with(utf8_mark);
    start = without_mark(start);
    if (start.empty() || !std::ranges::all_of(start, is_text_byte))
        return {};
    if (start.substr(std::min(start.size(), start.find_first_not_of(" \t\r\n")))
            .starts_with("shot"))
        return "text in the dets format";

    // In shots of one byte, a run of equal or nearly equal bytes is ordinary data.
    const bool is_narrow = layout.width() <= 8;
    const bool has_line_end = start.find_first_of("\r\n") != npos;
    const bool has_digit = start.find_first_of("0123456789") != npos;
    const bool is_whole_line = has_line_end || is_marked || start.size() == layout.width();
    if (has_digit && start.find_first_not_of("01 \t\r\n") == npos && (is_whole_line || !is_narrow))
        return "text in the 01 format";
    if (start.find_first_not_of("0123456789, \t\r\n") == npos &&
        (has_digit ? is_whole_line || start.find(',') != npos : !is_narrow && start.size() > 2))
        return "text in the hits format";
    const bool has_letter = std::ranges::any_of(start, [](char byte) { return byte >= 'A'; });
    // A table's first line may be longer than what is inspected, and JSON may have no line end.
    const auto one_in = [&](size_t share, std::string_view bytes) {
        return share * std::ranges::count_if(start,
                                             [&](char byte) { return bytes.find(byte) != npos; }) >=
               start.size();
    };
    const bool is_table = !is_narrow && one_in(8, "0123456789") && one_in(32, " ,;\t");
    const bool is_json = start.starts_with("[[") || start.starts_with("{\"");
    const bool reads_as_text = (has_line_end && has_letter) || is_table || is_json;
    return start.size() >= shortest_other_text && reads_as_text ? "text" : "";
}

} // namespace gr::qec
