#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace gr::qec {

/// \brief The value of a decoder's parameter. Text is accepted for every type: "5", "true",
/// "-0.24,0.66".
using parameter_value = std::variant<bool, int64_t, double, std::string, std::vector<double>>;
/// \brief A decoder's parameters, by name.
using parameter_map = std::map<std::string, parameter_value>;

/// \brief What a decoder says about a shot.
enum class shot_status : uint8_t {
    /// The decoder found errors that give the syndrome.
    solved = 0,
    /// The decoder found none, and its prediction is a guess.
    gave_up = 1,
    /// No combination of the model's errors gives this syndrome.
    unexplained = 2,
};

} // namespace gr::qec
