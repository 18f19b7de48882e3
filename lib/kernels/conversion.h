// Conversion between types of number, for both back ends. Every number passes through a double,
// which holds each value of each type exactly.

#pragma once

#include "kernels/arithmetic.h"

#include <cmath>
#include <limits>

namespace gr::qec::kernels {

/// Calls `action` with a zero of the C++ type of a real `type`. For complex64 that is the type of
/// its parts.
template <class Action>
QEC_HOST_DEVICE void with_real_type(number_type type, const Action& action) {
    switch (type) {
    case number_type::complex64:
    case number_type::float32:
        return action(float{});
    case number_type::float64:
        return action(double{});
    case number_type::int32:
        return action(int32_t{});
    case number_type::uint32:
        return action(uint32_t{});
    case number_type::int16:
        return action(int16_t{});
    case number_type::uint16:
        return action(uint16_t{});
    case number_type::int8:
        return action(int8_t{});
    case number_type::uint8:
        return action(uint8_t{});
    }
}

/// The range of an integer type. Device code can read these, but cannot call std::numeric_limits.
template <class Integer>
inline constexpr double lowest_of = std::numeric_limits<Integer>::lowest();
template <class Integer>
inline constexpr double highest_of = std::numeric_limits<Integer>::max();

/// Returns the nearest `Number`. For an integer type, ties go to the even number, values beyond the
/// range go to its ends, and NaN gives 0.
template <class Number>
QEC_HOST_DEVICE Number nearest(double value) {
    if constexpr (std::is_integral_v<Number>) {
        constexpr double lowest = lowest_of<Number>;
        constexpr double highest = highest_of<Number>;
        // A NaN fails all three comparisons.
        return static_cast<Number>(value >= highest  ? highest
                                   : value > lowest  ? rint(value)
                                   : value <= lowest ? lowest
                                                     : 0);
    } else {
        return static_cast<Number>(value);
    }
}

/// A body for gpu::enqueue_each() that scales and converts one real number for each index. The type
/// complex64 stands for the type of its parts here.
struct conversion_body {
    number_type from, to;
    /// If true, each index has a complex number on that side. The input's imaginary part is then
    /// left out, and the output's is set to 0.
    bool drops_imaginary, adds_imaginary;
    double scale;
    const void* in;
    void* out;

    QEC_HOST_DEVICE void operator()(size_t index) const {
        double value = 0;
        with_real_type(from, [&](auto zero) {
            value = static_cast<const decltype(zero)*>(in)[drops_imaginary ? 2 * index : index];
        });
        if (adds_imaginary)
            static_cast<complex_float*>(out)[index] = {nearest<float>(scale * value), 0};
        else
            with_real_type(to, [&](auto zero) {
                static_cast<decltype(zero)*>(out)[index] = nearest<decltype(zero)>(scale * value);
            });
    }
};

} // namespace gr::qec::kernels
