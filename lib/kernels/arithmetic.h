#pragma once

#include "gpu/device.h"
#include "util/portable.h"

#include <gnuradio/qec/kernels/number_type.h>

#include <span>
#include <type_traits>

namespace gr::qec::kernels {

struct alignas(8) complex_float {
    float real, imag;
};

QEC_HOST_DEVICE inline complex_float operator+(complex_float a, complex_float b) {
    return {a.real + b.real, a.imag + b.imag};
}

QEC_HOST_DEVICE inline complex_float operator*(complex_float a, complex_float b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
}

/// Calls `action` with a zero of the type that kernels use for these numbers.
template <class Action>
auto with_type(number_type type, const Action& action) {
    switch (type) {
    case number_type::complex64:
        return action(complex_float{});
    case number_type::float32:
        return action(float{});
    case number_type::int32:
        return action(uint32_t{});
    case number_type::int16:
        return action(uint16_t{});
    default:
        return action(uint8_t{});
    }
}

inline size_t bytes_of(number_type type) {
    return with_type(type, [](auto zero) { return sizeof(zero); });
}

/// out = in x factor
struct scaling {
    number_type type;
    double factor_real, factor_imag;
    const void* in;
    void* out;
    size_t count;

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

template <class Number>
QEC_HOST_DEVICE Number product(Number a, Number b) {
    if constexpr (std::is_integral_v<Number>)
        return static_cast<Number>(uint32_t{a} * b);
    else
        return a * b;
}

/// out = the inputs' sum, taken in their order, or the XOR of their bytes.
struct combination {
    number_type type;
    bool is_xor;
    std::span<const void* const> inputs;
    void* out;
    size_t count;
};

void enqueue(gpu::queue& queue, const scaling& job);
void enqueue(gpu::queue& queue, const combination& job);

void launch(gpu::queue& queue, const scaling& job);
/// For at most `most_terms` inputs, of which the first may be `out`.
void launch(gpu::queue& queue, const combination& job);
inline constexpr size_t most_terms = 16;

} // namespace gr::qec::kernels
