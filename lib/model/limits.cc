// Checks a count against one of the limits on the size of inputs, and words the refusal.

#include "model/limits.h"

#include <fmt/format.h>

#include <stdexcept>

namespace gr::qec {

void limit::check(uint64_t count, std::string_view source) const {
    if (count > max)
        throw std::invalid_argument(
            fmt::format("{} has {} {}; the limit is {}", source,
                        count == UINT64_MAX ? "too many" : fmt::to_string(count), unit, max));
}

} // namespace gr::qec
