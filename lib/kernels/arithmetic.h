// Element-wise arithmetic for the basic stream blocks: multiplication by a constant, sums and XOR.
// A job describes one operation on arrays in the memory of a queue's device.

#pragma once

#include "gpu/device.h"
#include "util/portable.h"

#include <gnuradio/qec/kernels/number_type.h>

#include <span>
#include <type_traits>

namespace gr::qec::kernels {

/// A complex number with the layout of std::complex<float>, which device code can use.
struct alignas(8) complex_float {
    float real, imag;
};

QEC_HOST_DEVICE inline complex_float operator+(complex_float a, complex_float b) {
    return {a.real + b.real, a.imag + b.imag};
}

QEC_HOST_DEVICE inline complex_float operator*(complex_float a, complex_float b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/// Calls `action` with a zero of the C++ type that kernels use for `type`, and returns its result.
/// Integers are unsigned, so that overflow wraps around. The type must not be float64.
template <class Action>
auto with_type(number_type type, const Action& action) {
    switch (type) {
    case number_type::complex64:
        return action(complex_float{});
    case number_type::float32:
        return action(float{});
    case number_type::int32:
    case number_type::uint32:
        return action(uint32_t{});
    case number_type::int16:
    case number_type::uint16:
        return action(uint16_t{});
    default:
        return action(uint8_t{});
    }
}

/// Returns the size of one number of that type.
inline size_t bytes_of(number_type type) {
    return type == number_type::float64 ? sizeof(double)
                                        : with_type(type, [](auto zero) { return sizeof(zero); });
}

/// A job that sets `out[i] = in[i] * factor` for `count` numbers.
struct scaling {
    number_type type;
    double factor_real, factor_imag;
    const void* in;
    void* out;
    size_t count;

    /// Returns the factor as a `Number`. Real types ignore its imaginary part, and integer types
    /// truncate it and wrap around.
    template <class Number>
    Number factor() const {
        if constexpr (std::is_same_v<Number, complex_float>)
            return {static_cast<float>(factor_real), static_cast<float>(factor_imag)};
        else if constexpr (std::is_integral_v<Number>)
            return static_cast<Number>(static_cast<int64_t>(factor_real));
        else
            return static_cast<Number>(factor_real);
    }
};

/// Returns `a * b`. Small integers are multiplied as unsigned, since their promotion to int could
/// overflow.
template <class Number>
QEC_HOST_DEVICE Number product(Number a, Number b) {
    if constexpr (std::is_integral_v<Number>)
        return static_cast<Number>(uint32_t{a} * b);
    else
        return a * b;
}

/// A job that sets `out[i]` to the sum of all inputs' element i, for `count` numbers. The inputs
/// are added in their order, so both back ends round alike.
struct combination {
    number_type type;
    /// If true, the inputs are XORed and not added. The type must then be int8.
    bool is_xor;
    /// There is at least one input. The list itself need only last until enqueue() returns.
    std::span<const void* const> inputs;
    void* out;
    size_t count;
};

/// These enqueue a job on a queue of either back end.
void enqueue(gpu::queue& queue, const scaling& job);
void enqueue(gpu::queue& queue, const combination& job);

/// These launch a job's CUDA kernel, and are called by enqueue(). A combination may have at most
/// `max_terms` inputs here, of which the first may be `out`.
void launch(gpu::queue& queue, const scaling& job);
void launch(gpu::queue& queue, const combination& job);

/// The number of input pointers that one kernel takes in its arguments.
inline constexpr size_t max_terms = 16;

} // namespace gr::qec::kernels
