// Implements parameter_set, which checks the parameters that a user gave against a decoder's
// declarations, converts them to the declared types, and fills in the defaults.

#include "decode/api/decoder.h"

#include <boost/algorithm/string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <charconv>
#include <cmath>
#include <stdexcept>

namespace gr::qec::decode {
namespace {

/// Returns the number that the whole text spells, or nothing if it spells none.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
    Number number{};
    const auto parsed = std::from_chars(text.data(), text.data() + text.size(), number);
    if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size())
        return std::nullopt;
    return number;
}

/// Parses numbers that are separated by commas or spaces, and may be enclosed in brackets. Returns
/// nothing if one of them is not a number.
std::optional<parameter_value> parse_reals(const std::string& text) {
    std::vector<std::string> words;
    boost::split(words, boost::trim_copy_if(text, boost::is_any_of("[]() ")),
                 boost::is_any_of(", "), boost::token_compress_on);
    std::vector<double> numbers;
    for (const std::string& word : words) {
        const std::optional<double> number = parse_number<double>(word);
        if (!number)
            return std::nullopt;
        numbers.push_back(*number);
    }
    return numbers;
}

/// Parses the text as an integer, a real, a list of reals or a flag. Returns nothing if it is not
/// one.
std::optional<parameter_value> parse(const std::string& text, parameter_type type) {
    if (type == parameter_type::integer)
        return parse_number<int64_t>(text);
    if (type == parameter_type::real)
        return parse_number<double>(text);
    if (type == parameter_type::reals)
        return parse_reals(text);
    const std::string word = boost::to_lower_copy(text);
    for (const auto& [on, off] :
         {std::pair("true", "false"), {"1", "0"}, {"yes", "no"}, {"on", "off"}})
        if (word == on || word == off)
            return word == on;
    return std::nullopt;
}

/// Returns the value as that type, or nothing if it cannot be converted. Text is parsed and an
/// integer may become a real, but nothing else changes its type.
std::optional<parameter_value> convert(const parameter_value& value, parameter_type type) {
    // The alternatives of parameter_value are in the order of parameter_type.
    if (value.index() == static_cast<size_t>(type))
        return value;
    if (const auto* text = std::get_if<std::string>(&value))
        return parse(*text, type);
    if (const auto* integer = std::get_if<int64_t>(&value); integer && type == parameter_type::real)
        return static_cast<double>(*integer);
    return std::nullopt;
}

/// Returns whether a value of the declared type is within the declared range or choices.
bool is_allowed(const parameter_value& value, const parameter_spec& spec) {
    const auto in_range = [&](double number) {
        return number >= spec.least && number <= spec.most;
    };
    switch (spec.type) {
    case parameter_type::integer:
        return in_range(static_cast<double>(std::get<int64_t>(value)));
    case parameter_type::real:
        return in_range(std::get<double>(value));
    case parameter_type::reals:
        return std::ranges::all_of(std::get<std::vector<double>>(value), in_range);
    case parameter_type::word:
        return spec.choices.empty() ||
               std::ranges::count(spec.choices, std::get<std::string>(value)) > 0;
    default:
        return true;
    }
}

/// Describes the allowed values for an error message, such as "a number from 0 to 1".
std::string describe_allowed(const parameter_spec& spec) {
    if (spec.type == parameter_type::flag)
        return "true or false";
    if (spec.type == parameter_type::word)
        return spec.choices.empty() ? "text"
                                    : fmt::format("one of {}", fmt::join(spec.choices, ", "));
    return fmt::format("{} from {} to {}",
                       spec.type == parameter_type::integer ? "a whole number"
                       : spec.type == parameter_type::real  ? "a number"
                                                            : "a list of numbers",
                       spec.least, spec.most);
}

} // namespace

parameter_set::parameter_set(std::string_view owner, const std::vector<parameter_spec>& specs,
                             const parameter_map& given)
    : d_owner(owner) {
    std::vector<std::string_view> names;
    for (const parameter_spec& spec : specs) {
        names.emplace_back(spec.name);
        if (spec.default_value)
            d_values[spec.name] = *spec.default_value;
    }
    for (const auto& [name, value] : given) {
        const auto spec = std::ranges::find(specs, name, &parameter_spec::name);
        if (spec == specs.end())
            throw bad_parameter(
                name, fmt::format("{} has no parameter '{}'; it takes {}", owner, name,
                                  names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
        std::optional<parameter_value> typed = convert(value, spec->type);
        if (!typed || !is_allowed(*typed, *spec))
            refuse(name, fmt::format("must be {}, not '{:.80}'", describe_allowed(*spec),
                                     to_text(value)));
        d_values[name] = std::move(*typed);
    }
}

void parameter_set::refuse(const std::string& name, std::string_view why) const {
    throw bad_parameter(name, fmt::format("{}: {} {}", d_owner, name, why));
}

std::string to_text(const parameter_value& value) {
    return std::visit(
        []<class T>(const T& alternative) {
            if constexpr (std::is_same_v<T, std::vector<double>>)
                return fmt::format("{}", fmt::join(alternative, ","));
            else
                return fmt::format("{}", alternative);
        },
        value);
}

} // namespace gr::qec::decode
