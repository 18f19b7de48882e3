#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace gr::qec {

/// A decoder's parameter. Text is accepted for every type: "5", "true", "-0.24,0.66".
using parameter_value = std::variant<bool, int64_t, double, std::string, std::vector<double>>;
using parameter_map = std::map<std::string, parameter_value>;

/// What a decoder says about a shot.
enum class shot_status : uint8_t {
    solved = 0,
    gave_up = 1,
    /// No combination of the model's errors gives this syndrome.
    unexplained = 2,
};

} // namespace gr::qec
