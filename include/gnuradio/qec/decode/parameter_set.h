#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/decode/parameters.h>

#include <limits>
#include <optional>
#include <stdexcept>

namespace gr::qec::decode {

/// The alternatives of parameter_value, in its order.
enum class parameter_type { flag, integer, real, word, reals };

/// The one declaration of a parameter, from which every front end parses and describes it.
struct parameter_spec {
    std::string name;
    parameter_type type;
    std::optional<parameter_value> default_value;
    std::string help;
    /// Bounds on a number, or on each of several.
    double least = std::numeric_limits<double>::lowest();
    double most = std::numeric_limits<double>::max();
    /// The words that a word may be. With none, it is any text, such as a path.
    std::vector<std::string> choices;
};

/// Parameters that have been checked against their declarations, with the defaults filled in.
class QEC_API parameter_set {
public:
    /// Throws std::invalid_argument for a name or a value that `owner` does not take.
    parameter_set(std::string_view owner, const std::vector<parameter_spec>& specs,
                  const parameter_map& given);

    bool has(const std::string& name) const { return d_values.contains(name); }
    /// T is the alternative of parameter_value that was declared.
    template <class T>
    const T& get(const std::string& name) const {
        return std::get<T>(d_values.at(name));
    }
    template <class T>
    std::optional<T> find(const std::string& name) const {
        return has(name) ? std::optional(get<T>(name)) : std::nullopt;
    }

    /// Throws std::invalid_argument. The message goes on from the parameter's name: "must be ...".
    [[noreturn]] void refuse(const std::string& name, std::string_view why) const;

private:
    std::string d_owner;
    parameter_map d_values;
};

} // namespace gr::qec::decode
