// This file wraps yaml-cpp for reading a configuration strictly. Every value knows its file, line
// and key, so that each error or warning can say where its cause is.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace YAML { // NOLINT(readability-identifier-naming)
class Node;      // NOLINT(readability-identifier-naming)
}

namespace gr::qec::config {

/// The location of a key or a value in a configuration file.
struct position {
    std::string file;
    /// The line number, counted from 1.
    int line = 1;
    /// The path from the top of the file, such as "decoders[1].H_sparse". It is empty for the top.
    std::string key;

    /// Returns the message "FILE:LINE: KEY: text".
    std::string message(std::string_view text) const;
    /// Throws std::invalid_argument with such a message.
    [[noreturn]] void refuse(std::string_view why) const;
};

/// A YAML value with its position. An accessor throws std::invalid_argument, citing that position,
/// if the value does not have the type or the range that it expects.
class yaml_field : public position {
public:
    /// Parses a text, which must hold one YAML document. `file` is the path that messages cite.
    static yaml_field parse(std::string text, const std::string& file);

    bool is_null() const;
    bool is_map() const;
    bool is_list() const;

    /// Returns a map's keys and values, in order. It refuses a repeated key and a YAML merge.
    std::vector<std::pair<std::string, yaml_field>> entries() const;
    /// Refuses a map that has any key but these.
    void allow_only(const std::vector<std::string_view>& keys) const;
    /// Returns a map's value for a key, if it has one. A key without a value counts as absent.
    std::optional<yaml_field> find(const std::string& name) const;
    /// Like find(), but refuses a map that lacks the key.
    yaml_field at(const std::string& name) const;

    /// Returns a list's items.
    std::vector<yaml_field> items() const;
    /// Returns any scalar, as it was written.
    std::string text() const;
    /// Returns a scalar, which must be one of those words.
    std::string one_of(const std::vector<std::string_view>& words) const;
    bool flag() const;
    /// Returns a decimal or hexadecimal integer from `min` to `max` inclusive.
    int64_t integer(int64_t min, int64_t max) const;
    /// Returns a list of finite numbers.
    std::vector<double> numbers() const;

    /// Reads CUDA-Q's form of a sparse matrix, which is one list with each row's column indices
    /// followed by -1. The indices must be below `width`, which messages call `width_name`.
    std::vector<std::vector<uint32_t>> rows(int64_t width, std::string_view width_name) const;

private:
    yaml_field(const YAML::Node& node, position where);

    /// Visits a list's raw nodes. Unlike items() it builds no positions, so it suits long lists.
    template <class Visit>
    void for_each_item(Visit visit) const;

    std::shared_ptr<const YAML::Node> d_node;
};

} // namespace gr::qec::config
