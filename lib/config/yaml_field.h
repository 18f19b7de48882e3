#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace YAML { // NOLINT(readability-identifier-naming)
class Node;      // NOLINT(readability-identifier-naming)
}

namespace gr::qec::service {

/// Where something stands in a configuration.
struct position {
    std::string file;
    int line = 1;
    /// Such as "decoders[1].H_sparse".
    std::string key;

    /// "FILE:LINE: KEY: text"
    std::string says(std::string_view text) const;
    /// Throws std::invalid_argument.
    [[noreturn]] void refuse(std::string_view why) const;
};

/// A YAML value that knows where it stands. Asked for what it is not, it refuses.
class yaml_field : public position {
public:
    /// The one document in the text.
    static yaml_field parse(std::string text, const std::string& file);

    bool is_null() const;
    bool is_map() const;
    bool is_list() const;

    /// A map's, in order. A key that is given twice is refused.
    std::vector<std::pair<std::string, yaml_field>> entries() const;
    /// Refuses any other key.
    void allow_only(const std::vector<std::string_view>& keys) const;
    /// A key without a value counts as absent.
    std::optional<yaml_field> find(const std::string& name) const;
    yaml_field at(const std::string& name) const;

    std::vector<yaml_field> items() const;
    std::string text() const;
    bool flag() const;
    int64_t integer(int64_t min, int64_t max) const;
    std::vector<double> numbers() const;

    /// CUDA-Q's sparse matrix: each row's indices, which are below `width`, then -1.
    std::vector<std::vector<uint32_t>> rows(int64_t width, std::string_view width_name) const;

private:
    yaml_field(const YAML::Node& node, position where);

    template <class Visit>
    void for_each_item(Visit visit) const;

    std::shared_ptr<const YAML::Node> d_node;
};

} // namespace gr::qec::service
