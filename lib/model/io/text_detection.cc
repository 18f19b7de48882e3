// Guesses from a shot file's first bytes whether it is text. Nearly any bytes parse as b8, so a
// text file that is read in a binary format would otherwise give wrong shots and no error.

#include "model/io/text_detection.h"

#include "model/io/shot_lines.h"

#include <algorithm>

namespace gr::qec {
namespace {

/// Returns `start` without its UTF-8 byte-order mark, if it has one.
std::string_view without_utf8_bom(std::string_view start) {
    return start.substr(start.starts_with(utf8_bom) ? utf8_bom.size() : 0);
}

/// Returns whether the byte is printable ASCII, a tab or a line end.
bool is_text_byte(char byte) {
    return (byte >= ' ' && byte <= '~') || byte == '\n' || byte == '\r' || byte == '\t';
}

/// Returns whether `start` is a UTF-16 byte-order mark followed only by ASCII text in that
/// encoding.
bool is_utf16(std::string_view start) {
    if (!has_utf16_bom(start))
        return false;
    for (size_t at = 2; at < start.size(); ++at)
        if ((at % 2 == 0) == (start[0] == '\xff') ? !is_text_byte(start[at]) : start[at] != 0)
            return false;
    return true;
}

} // namespace

bool has_utf16_bom(std::string_view start) {
    return start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff");
}

bool could_be_text(std::string_view start) {
    return utf8_bom.starts_with(start) || is_utf16(start) ||
           std::ranges::all_of(without_utf8_bom(start), is_text_byte);
}

std::string_view looks_like_text(std::string_view start, const shot_layout& layout) {
    constexpr size_t min_utf16_bytes = 6;
    constexpr size_t min_other_text_bytes = 64;
    if (is_utf16(start) && start.size() >= min_utf16_bytes)
        return "UTF-16 text";
    const bool has_bom = start.starts_with(utf8_bom);
    start = without_utf8_bom(start);
    if (start.empty() || !std::ranges::all_of(start, is_text_byte))
        return {};
    if (start.substr(std::min(start.size(), start.find_first_not_of(" \t\r\n")))
            .starts_with("shot"))
        return "text in the dets format";

    // In shots of one byte, a run of equal or nearly equal bytes is ordinary data.
    const bool is_narrow = layout.width() <= 8;
    const bool has_line_end = start.find_first_of("\r\n") != std::string_view::npos;
    const bool has_digit = start.find_first_of("0123456789") != std::string_view::npos;
    const bool is_whole_line = has_line_end || has_bom || start.size() == layout.width();
    if (has_digit && start.find_first_not_of("01 \t\r\n") == std::string_view::npos &&
        (is_whole_line || !is_narrow))
        return "text in the 01 format";
    if (start.find_first_not_of("01,; \t\r\n") == std::string_view::npos &&
        is_row_of_bit_table(start.substr(0, start.find('\n')), layout))
        return "a table of 0s and 1s, which the 01 format reads";
    if (start.find_first_not_of("0123456789, \t\r\n") == std::string_view::npos &&
        (has_digit ? is_whole_line || start.find(',') != std::string_view::npos
                   : !is_narrow && start.size() > 2))
        return "text in the hits format";
    const bool has_letter = std::ranges::any_of(start, [](char byte) { return byte >= 'A'; });
    // A table's first line may be longer than what is inspected, and JSON may have no line end. So
    // a table is recognised by at least one in `period` of its bytes being of certain kinds.
    const auto one_in = [&](size_t period, std::string_view bytes) {
        return period * std::ranges::count_if(start,
                                              [&](char byte) {
                                                  return bytes.find(byte) != std::string_view::npos;
                                              }) >=
               start.size();
    };
    const bool is_table = !is_narrow && one_in(8, "0123456789") && one_in(32, " ,;\t");
    const bool is_json = start.starts_with("[[") || start.starts_with("{\"");
    const bool reads_as_text = (has_line_end && has_letter) || is_table || is_json;
    return start.size() >= min_other_text_bytes && reads_as_text ? "text" : "";
}

} // namespace gr::qec
