#pragma once

#include <gnuradio/qec/api.h>
#include <gnuradio/qec/decode/parameters.h>

#include <limits>
#include <optional>
#include <stdexcept>

namespace gr::qec::decode {

/// \brief The type of a parameter: one of the alternatives of parameter_value, in their order.
enum class parameter_type { flag, integer, real, word, reals };

/// \brief The one declaration of a parameter, from which every front end parses and describes it.
struct parameter_spec {
    std::string name;
    parameter_type type;
    /// Without a default, the parameter is absent unless it is given.
    std::optional<parameter_value> default_value;
    /// One line for `gr-qec info`.
    std::string help;
    /// The smallest and the largest value of a number, or of each number in a list.
    double least = std::numeric_limits<double>::lowest();
    double most = std::numeric_limits<double>::max();
    /// The values that a word may have. If there are none, it is any text, such as a path.
    std::vector<std::string> choices;
};

/// \brief Parameters that have been checked against their declarations, with the defaults filled
/// in.
class QEC_API parameter_set {
public:
    /*!
     * \param owner The name of the decoder, with which each message begins
     * \param specs The parameters that it declares
     * \param given The user's values, which may be text
     * \throws std::invalid_argument for a name or a value that the declarations do not allow
     */
    parameter_set(std::string_view owner, const std::vector<parameter_spec>& specs,
                  const parameter_map& given);

    /// \brief Whether the parameter was given or has a default.
    bool has(const std::string& name) const { return d_values.contains(name); }
    /// \brief The value of a parameter that it has(), whatever its type.
    const parameter_value& value_of(const std::string& name) const { return d_values.at(name); }
    /// \brief The value of a parameter that it has(). T is the type that was declared.
    template <class T>
    const T& get(const std::string& name) const {
        return std::get<T>(value_of(name));
    }
    /// \brief Like get(), but returns nothing for a parameter that is absent.
    template <class T>
    std::optional<T> find(const std::string& name) const {
        return has(name) ? std::optional(get<T>(name)) : std::nullopt;
    }

    /*!
     * \brief Throws std::invalid_argument, with a message that blames one parameter.
     * \param name The parameter
     * \param why The rest of a sentence that starts with that name, such as "must be even"
     */
    [[noreturn]] void refuse(const std::string& name, std::string_view why) const;

private:
    std::string d_owner;
    parameter_map d_values;
};

} // namespace gr::qec::decode
