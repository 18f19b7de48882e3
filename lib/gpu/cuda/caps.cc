// Reads the environment variables that cap a GPU's shared memory and compute capability.

#include "gpu/cuda/caps.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

namespace gr::qec::gpu {
namespace {

/// Returns the variable's value, or infinity if it is not set. No GPU has less than `minimum`.
double cap_in(const char* variable, double minimum) {
    const char* const value = std::getenv(variable);
    if (value == nullptr || *value == 0)
        return HUGE_VAL;
    const std::string_view text(value);
    double cap = 0;
    if (std::from_chars(text.begin(), text.end(), cap).ptr != text.end() || !(cap >= minimum))
        throw std::invalid_argument(
            fmt::format("{} must be a number of at least {}, not '{}'", variable, minimum, text));
    return cap;
}

} // namespace

size_t capped_shared_bytes(size_t actual) {
    return static_cast<size_t>(
        std::min(static_cast<double>(actual), 1024 * cap_in("GR_QEC_MAX_SHARED_KIB", 64)));
}

int capped_compute_capability(int actual) {
    return static_cast<int>(
        std::min<double>(actual, std::round(10 * cap_in("GR_QEC_MAX_COMPUTE_CAPABILITY", 7.5))));
}

} // namespace gr::qec::gpu
