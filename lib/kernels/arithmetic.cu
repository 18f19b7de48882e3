#include "kernels/arithmetic.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::kernels {
namespace {

/// Numbers that a thread loads at once. It takes 16 bytes a thread to fill the memory's bandwidth.
template <class Number, int Size>
struct alignas(sizeof(Number) * Size) bundle {
    Number values[Size];
};

template <class Number, int Size>
struct scale_body {
    const bundle<Number, Size>* in;
    bundle<Number, Size>* out;
    Number factor;

    __device__ void operator()(size_t at) const {
        bundle<Number, Size> numbers = in[at];
        for (Number& value : numbers.values)
            value = product(value, factor);
        out[at] = numbers;
    }
};

template <class Number, int Size>
struct combine_body {
    const bundle<Number, Size>* terms[most_terms];
    bundle<Number, Size>* out;
    size_t num_terms;
    bool is_xor;

    __device__ void operator()(size_t at) const {
        bundle<Number, Size> sum = terms[0][at];
#pragma unroll
        for (size_t index = 1; index < most_terms; ++index) {
            if (index == num_terms)
                break;
            const bundle<Number, Size> term = terms[index][at];
            for (int lane = 0; lane < Size; ++lane)
                sum.values[lane] = combined(sum.values[lane], term.values[lane]);
        }
        out[at] = sum;
    }

    __device__ Number combined(Number a, Number b) const {
        if constexpr (std::is_same_v<Number, uint8_t>)
            return is_xor ? a ^ b : a + b;
        else
            return a + b;
    }
};

template <class Number, int Size>
void launch_bundles(gpu::queue& queue, const scaling& job) {
    using numbers = bundle<Number, Size>;
    gpu::for_each(queue, job.count / Size,
                  scale_body<Number, Size>{static_cast<const numbers*>(job.in),
                                           static_cast<numbers*>(job.out), job.factor<Number>()});
}

template <class Number, int Size>
void launch_bundles(gpu::queue& queue, const combination& job) {
    using numbers = bundle<Number, Size>;
    combine_body<Number, Size> body{
        {}, static_cast<numbers*>(job.out), job.inputs.size(), job.is_xor};
    for (size_t index = 0; index < job.inputs.size(); ++index)
        body.terms[index] = static_cast<const numbers*>(job.inputs[index]);
    gpu::for_each(queue, job.count / Size, body);
}

template <class Job>
void launch_widest(gpu::queue& queue, const Job& job, std::span<const void* const> inputs) {
    size_t low_bits = reinterpret_cast<uintptr_t>(job.out) | job.count * bytes_of(job.type);
    for (const void* input : inputs)
        low_bits |= reinterpret_cast<uintptr_t>(input);
    with_type(job.type, [&]<class Number>(Number) {
        if (low_bits % 16 == 0)
            launch_bundles<Number, 16 / sizeof(Number)>(queue, job);
        else
            launch_bundles<Number, 1>(queue, job);
    });
}

} // namespace

void launch(gpu::queue& queue, const scaling& job) { launch_widest(queue, job, {&job.in, 1}); }

void launch(gpu::queue& queue, const combination& job) { launch_widest(queue, job, job.inputs); }

} // namespace gr::qec::kernels
