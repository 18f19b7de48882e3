// Parses single lines of Stim's text formats for shots (01, hits and dets) into packed rows. Each
// parser sets bits in a row of zeros, and throws std::invalid_argument for a malformed line.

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
constexpr std::string_view cell_separators = ",; \t\r";
constexpr size_t npos = std::string_view::npos;

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
    return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Returns what precedes the first separator, and removes it and that separator from `text`.
std::string_view take_word(std::string_view& text, std::string_view separators) {
    const std::string_view word = text.substr(0, text.find_first_of(separators));
    text.remove_prefix(std::min(text.size(), word.size() + 1));
    return word;
}

/// Returns the value of a decimal index, or SIZE_MAX if it overflows. If `digits` is not a number,
/// it throws an error that quotes the whole `word` and names the `format`.
size_t parse_index(std::string_view digits, std::string_view word, std::string_view format) {
    size_t index = 0;
    const char* end = digits.data() + digits.size();
    const auto parsed = std::from_chars(digits.data(), end, index);
    if (parsed.ec == std::errc::invalid_argument || parsed.ptr != end)
        throw std::invalid_argument(
            fmt::format("'{}' is no index in the {} format", excerpt(word), format));
    return parsed.ec == std::errc() ? index : SIZE_MAX;
}

bool is_bit(char letter) { return (letter | 1) == '1'; }

/// Returns the bits of a table's row, whose cells are one 0 or 1 each. Between two cells are
/// blanks, or a comma or a semicolon with any blanks. Throws std::invalid_argument for any other
/// line.
std::string bits_of_table_row(std::string_view line) {
    std::string bits;
    while (!line.empty()) {
        const std::string_view cell = line.substr(0, line.find_first_of(cell_separators));
        if (cell.size() != 1 || !is_bit(cell[0]))
            throw std::invalid_argument(fmt::format(
                "'{}' is not in the 01 format: cell {} of this table is not a plain 0 or 1",
                excerpt(cell), bits.size() + 1));
        bits += cell;
        line = trimmed(line.substr(1));
        if (line.starts_with(',') || line.starts_with(';'))
            line = trimmed(line.substr(1));
    }
    return bits;
}

/// Parses a line of the 01 format, which has one character for each bit, or a row of a table.
void parse_zero_one(std::string_view line, const shot_layout& layout, uint8_t* row) {
    std::string table_bits;
    if (!std::ranges::all_of(line, is_bit)) {
        if (line.find_first_of(cell_separators) == npos)
            throw std::invalid_argument(
                fmt::format("'{}' is not in the 01 format",
                            excerpt(line.substr(line.find_first_not_of("01")))));
        line = table_bits = bits_of_table_row(line);
    }
    if (line.size() != layout.width())
        throw std::invalid_argument(
            fmt::format("it has {} bits, but {} are expected", line.size(), layout.width()));
    for (size_t bit = line.find('1'); bit != npos; bit = line.find('1', bit + 1))
        util::flip_bit(row, bit);
}

/// Parses a line of the hits format, such as "3,17". An index that is listed twice cancels, as it
/// does in Stim.
void parse_hits(std::string_view line, const shot_layout& layout, uint8_t* row) {
    if (is_row_of_bit_table(line, layout))
        throw std::invalid_argument(
            "this is a table of 0s and 1s, not a list of hits: read it in the 01 format");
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

/// Parses a line of the dets format, such as "shot D3 L0", in either case. An index that is listed
/// twice is still set, as it is in Stim.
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

} // namespace

bool is_text(shot_format format) {
    return format != shot_format::b8 && format != shot_format::r8 && format != shot_format::ptb64;
}

size_t max_line_length(const shot_layout& layout) { return 16 * layout.width() + (1 << 20); }

/// Returns whether the line is a row of a table of 0s and 1s, with separators between them, and no
/// sensible line of hits.
bool is_row_of_bit_table(std::string_view line, const shot_layout& layout) {
    size_t num_cells = 0;
    size_t num_ones = 0;
    char previous = ' ';
    for (const char letter : line) {
        const bool is_separator = cell_separators.find(letter) != npos;
        if (!is_separator && (!is_bit(letter) || is_bit(previous)))
            return false;
        num_cells += is_separator ? 0 : 1;
        num_ones += letter == '1' ? 1 : 0;
        previous = letter;
    }
    return num_cells > 2 || (num_cells == 2 && layout.width() == 2 && num_ones != 1);
}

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

} // namespace gr::qec
