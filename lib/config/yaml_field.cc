// This file reads YAML values strictly, on top of yaml-cpp. It refuses what that library would pass
// over in silence, such as repeated keys and further documents, and gives every refusal a file, a
// line and a key.

#include "config/yaml_field.h"

#include "model/io/file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <set>
#include <sstream>

namespace gr::qec::config {
namespace {

/// A handler of parser events that notes the line of the first value that it is shown.
struct content_finder final : YAML::EventHandler {
    using mark = const YAML::Mark&;
    using text = const std::string&;
    std::optional<int> line;

    void note(mark at) { line = line.value_or(at.line + 1); }
    void OnDocumentStart(mark) override {}
    void OnDocumentEnd() override {}
    void OnNull(mark, YAML::anchor_t) override {}
    void OnAlias(mark, YAML::anchor_t) override {}
    void OnScalar(mark at, text, YAML::anchor_t, text) override { note(at); }
    void OnSequenceStart(mark at, text, YAML::anchor_t, YAML::EmitterStyle::value) override {
        note(at);
    }
    void OnSequenceEnd() override {}
    void OnMapStart(mark at, text, YAML::anchor_t, YAML::EmitterStyle::value) override { note(at); }
    void OnMapEnd() override {}
};

/// Refuses a text that has anything after its first document. YAML::Load() would leave that unread,
/// and YAML::LoadAll() never ends on a stray comma.
void refuse_later_documents(const std::string& text, const std::string& file) {
    constexpr int max_empty_documents = 16;
    std::istringstream input(text);
    YAML::Parser parser(input);
    content_finder first;
    parser.HandleNextDocument(first);
    content_finder later;
    for (int count = 0; parser.HandleNextDocument(later); ++count)
        if (later.line || count == max_empty_documents)
            position{file, later.line.value_or(1)}.refuse(
                "there is more after the configuration's end: look for '---' or a wrong indent");
}

/// Returns the number, counted from 1, of the first line for which the predicate holds.
std::optional<int> first_line(const std::string& text, bool (*holds)(std::string_view)) {
    std::istringstream lines(text);
    std::string line;
    for (int number = 1; std::getline(lines, line); ++number)
        if (holds(line))
            return number;
    return std::nullopt;
}

/// Returns whether a line has a no-break space (U+00A0), as text that was copied from a web page
/// often does. One that follows a quote or the start of a comment does not count.
bool has_no_break_space(std::string_view line) {
    return line.find("\xc2\xa0") < line.find_first_of("#'\"");
}

bool is_indented_with_a_tab(std::string_view line) {
    const size_t first = line.find_first_not_of(" \t\r");
    return first != std::string::npos && line.find('\t') < first;
}

/// Returns a value as an error message shows it: the start of a scalar in quotes, or else its type.
std::string describe(const YAML::Node& node) {
    return node.IsScalar()     ? fmt::format("'{}'", excerpt(node.Scalar()))
           : node.IsMap()      ? "a map"
           : node.IsSequence() ? "a list"
                               : "nothing";
}

/// Returns a scalar's value if all of it is a finite number of that type. It may start with "+",
/// and an integer may be hexadecimal.
template <class Number>
std::optional<Number> number_in(const YAML::Node& node) {
    if (!node.IsScalar())
        return std::nullopt;
    std::string_view text = node.Scalar();
    text.remove_prefix(text.starts_with('+') ? 1 : 0);
    const bool is_hexadecimal = std::is_integral_v<Number> && text.starts_with("0x");
    text.remove_prefix(is_hexadecimal ? 2 : 0);
    if (text.starts_with('-') && text.size() != node.Scalar().size())
        return std::nullopt;
    const char* end = text.data() + text.size();
    Number number{};
    std::from_chars_result parsed{};
    if constexpr (std::is_integral_v<Number>)
        parsed = std::from_chars(text.data(), end, number, is_hexadecimal ? 16 : 10);
    else
        parsed = std::from_chars(text.data(), end, number);
    if (parsed.ec != std::errc() || parsed.ptr != end || !std::isfinite(number))
        return std::nullopt;
    return number;
}

/// Returns the position with its line changed to the node's, unless the node is null or has no
/// line.
position at_line_of(position from, const YAML::Node& node) {
    if (!node.Mark().is_null() && !node.IsNull())
        from.line = node.Mark().line + 1;
    return from;
}

} // namespace

std::string position::message(std::string_view text) const {
    return fmt::format("{}:{}: {}{}{}", file, line, key, key.empty() ? "" : ": ", text);
}

void position::refuse(std::string_view why) const { throw std::invalid_argument(message(why)); }

yaml_field::yaml_field(const YAML::Node& node, position where)
    : position(std::move(where)), d_node(std::make_shared<YAML::Node>(node)) {}

yaml_field yaml_field::parse(std::string text, const std::string& file) {
    // YAML allows lines that end in a bare CR, but yaml-cpp does not.
    if (text.find('\n') == std::string::npos)
        std::ranges::replace(text, '\r', '\n');
    if (const auto line = first_line(text, has_no_break_space))
        position{file, *line}.refuse("this line has a no-break space: use a plain one");
    try {
        refuse_later_documents(text, file);
        return {YAML::Load(text), {file}};
    } catch (const YAML::Exception& error) {
        // Within brackets a tab is allowed, so it may not be the cause.
        const auto tab = first_line(text, is_indented_with_a_tab);
        position{file, std::max(error.mark.line, 0) + 1}.refuse(fmt::format(
            "this is not YAML: {}{}", error.msg,
            tab ? fmt::format("; line {} is indented with a tab: use spaces", *tab) : ""));
    }
}

bool yaml_field::is_null() const { return d_node->IsNull(); }
bool yaml_field::is_map() const { return d_node->IsMap(); }
bool yaml_field::is_list() const { return d_node->IsSequence(); }

std::vector<std::pair<std::string, yaml_field>> yaml_field::entries() const {
    if (!is_map())
        refuse("must be a map of keys, not " + describe(*d_node));
    std::vector<std::pair<std::string, yaml_field>> found;
    std::set<std::string> seen;
    for (const auto& entry : *d_node) {
        position where = at_line_of(*this, entry.first);
        if (!entry.first.IsScalar())
            where.refuse("a key must be a word, not " + describe(entry.first));
        const std::string& name = entry.first.Scalar();
        where.key += fmt::format("{}{}", key.empty() ? "" : ".", excerpt(name));
        if (name == "<<")
            where.refuse("YAML merges are not supported: write the keys out, or alias each value");
        if (!seen.insert(name).second)
            where.refuse("is given twice");
        found.emplace_back(name, yaml_field(entry.second, where));
    }
    return found;
}

/// Refuses a map that has any key but these.
void yaml_field::allow_only(const std::vector<std::string_view>& keys) const {
    for (const auto& [name, value] : entries())
        if (std::ranges::count(keys, name) == 0)
            value.refuse(fmt::format("is not a key here; these are: {}", fmt::join(keys, ", ")));
}

std::optional<yaml_field> yaml_field::find(const std::string& name) const {
    for (auto& [entry_name, value] : entries())
        if (entry_name == name && !value.is_null())
            return std::move(value);
    return std::nullopt;
}

yaml_field yaml_field::at(const std::string& name) const {
    std::optional<yaml_field> found = find(name);
    if (!found)
        refuse(fmt::format("needs the key {}", name));
    return std::move(*found);
}

template <class Visit>
void yaml_field::for_each_item(Visit visit) const {
    if (!is_list())
        refuse("must be a list, not " + describe(*d_node));
    for (const YAML::Node& item : *d_node)
        visit(item);
}

std::vector<yaml_field> yaml_field::items() const {
    std::vector<yaml_field> found;
    for_each_item([&](const YAML::Node& item) {
        position where = at_line_of(*this, item);
        where.key += fmt::format("[{}]", found.size());
        found.push_back({item, where});
    });
    return found;
}

std::string yaml_field::text() const {
    if (!d_node->IsScalar())
        refuse("must be one value, not " + describe(*d_node));
    if (d_node->Scalar().find('\0') != std::string::npos)
        refuse("holds a NUL character");
    return d_node->Scalar();
}

/// Returns a scalar, which must be one of those words.
std::string yaml_field::one_of(const std::vector<std::string_view>& words) const {
    if (std::ranges::count(words, text()) == 0)
        refuse(fmt::format("must be one of {}, not {}", fmt::join(words, ", "), describe(*d_node)));
    return text();
}

bool yaml_field::flag() const {
    bool value = false;
    if (!YAML::convert<bool>::decode(*d_node, value))
        refuse("must be true or false, not " + describe(*d_node));
    return value;
}

int64_t yaml_field::integer(int64_t min, int64_t max) const {
    const auto value = number_in<int64_t>(*d_node);
    if (!value || *value < min || *value > max)
        refuse(fmt::format("must be a whole number from {} to {}, not {}", min, max,
                           describe(*d_node)));
    return *value;
}

std::vector<double> yaml_field::numbers() const {
    std::vector<double> found;
    for_each_item([&](const YAML::Node& item) {
        const auto value = number_in<double>(item);
        if (!value)
            at_line_of(*this, item).refuse(describe(item) + " is not a number");
        found.push_back(*value);
    });
    return found;
}

std::vector<std::vector<uint32_t>> yaml_field::rows(int64_t width,
                                                    std::string_view width_name) const {
    std::vector<std::vector<uint32_t>> found(1);
    for_each_item([&](const YAML::Node& item) {
        const auto index = number_in<int64_t>(item);
        if (!index || *index < -1 || *index >= width)
            at_line_of(*this, item)
                .refuse(fmt::format("row {} has {}, which is neither -1 nor an index below {} ({})",
                                    found.size() - 1, describe(item), width_name, width));
        if (*index == -1)
            found.emplace_back();
        else
            found.back().push_back(*index);
    });
    if (!found.back().empty())
        refuse("must end with -1, as every row does");
    found.pop_back();
    return found;
}

} // namespace gr::qec::config
