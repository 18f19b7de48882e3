// Turns the bytes of a text file into plain UTF-8. Boost.Locale converts the encoding.

#include "model/io/text_file.h"

#include "model/io/text_detection.h"

#include <boost/endian/conversion.hpp>
#include <boost/locale/encoding_utf.hpp>
#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace gr::qec {
namespace {

/// Converts UTF-16 that starts with its byte-order mark. The result starts with UTF-8's.
std::string utf8_of_utf16(std::string_view contents, std::string_view name) {
    std::u16string units(contents.size() / 2, u'\0');
    std::memcpy(units.data(), contents.data(), 2 * units.size());
    if (units.front() != u'\ufeff')
        for (char16_t& unit : units)
            unit = boost::endian::endian_reverse(static_cast<uint16_t>(unit));
    try {
        return boost::locale::conv::utf_to_utf<char>(units, boost::locale::conv::stop);
    } catch (const boost::locale::conv::conversion_error&) {
        throw std::invalid_argument(fmt::format("{} starts as UTF-16 text, but is not that", name));
    }
}

/// Replaces each `pattern` in the text by one character, in a single pass.
void replace_all(std::string& text, std::string_view pattern, char replacement) {
    size_t length = std::min(text.find(pattern), text.size());
    for (size_t at = length; at < text.size(); ++length) {
        const bool is_match = std::string_view(text).substr(at).starts_with(pattern);
        text[length] = is_match ? replacement : text[at];
        at += is_match ? pattern.size() : 1;
    }
    text.resize(length);
}

} // namespace

std::string plain_text(std::string_view contents, std::string_view name) {
    std::string text =
        has_utf16_bom(contents) ? utf8_of_utf16(contents, name) : std::string(contents);
    if (text.find('\0') != std::string::npos)
        throw std::invalid_argument(fmt::format(
            "{} is not text: it holds zero bytes (is it compressed, or UTF-16 with no byte-order "
            "mark, or UTF-32?)",
            name));
    if (text.starts_with(utf8_bom))
        text.erase(0, utf8_bom.size());
    replace_all(text, "\r\n", '\n');
    replace_all(text, "\r", '\n');
    // Text that was copied from a web page often has no-break spaces.
    replace_all(text, "\xc2\xa0", ' ');
    return text;
}

std::string read_text(const std::string& path) {
    file input(path, file::mode::read);
    return plain_text(input.read_all(), input.name());
}

} // namespace gr::qec
