// The CUDA kernels for element-wise scaling, sums and XOR. They use 16-byte vectorised loads and
// stores where the arrays' alignment and length allow it.

#include "kernels/arithmetic.h"

#include "gpu/cuda/launch.cuh"

namespace gr::qec::kernels {
namespace {

/// The numbers that a thread loads or stores with one instruction. It takes 16 bytes for each
/// thread to fill the memory's bandwidth.
template <class Number, int Size>
struct alignas(sizeof(Number) * Size) number_vector {
    Number values[Size];
};

/// A body for gpu::for_each() that multiplies one vector of numbers by the factor.
template <class Number, int Size>
struct scale_body {
    const number_vector<Number, Size>* in;
    number_vector<Number, Size>* out;
    Number factor;

    __device__ void operator()(size_t at) const {
        number_vector<Number, Size> numbers = in[at];
        for (Number& value : numbers.values)
            value = product(value, factor);
        out[at] = numbers;
    }
};

/// A body for gpu::for_each() that adds or XORs one vector of numbers from each term.
template <class Number, int Size>
struct combine_body {
    const number_vector<Number, Size>* terms[max_terms];
    number_vector<Number, Size>* out;
    size_t num_terms;
    bool is_xor;

    __device__ void operator()(size_t at) const {
        number_vector<Number, Size> sum = terms[0][at];
#pragma unroll
        for (size_t index = 1; index < max_terms; ++index) {
            if (index == num_terms)
                break;
            const number_vector<Number, Size> term = terms[index][at];
            for (int element = 0; element < Size; ++element)
                sum.values[element] = combined(sum.values[element], term.values[element]);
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

/// This and the next function launch a job with `Size` numbers for each thread. `Size` must divide
/// the job's count.
template <class Number, int Size>
void launch_vectorised(gpu::queue& queue, const scaling& job) {
    using numbers = number_vector<Number, Size>;
    gpu::for_each(queue, job.count / Size,
                  scale_body<Number, Size>{static_cast<const numbers*>(job.in),
                                           static_cast<numbers*>(job.out), job.factor<Number>()});
}

template <class Number, int Size>
void launch_vectorised(gpu::queue& queue, const combination& job) {
    using numbers = number_vector<Number, Size>;
    combine_body<Number, Size> body{
        {}, static_cast<numbers*>(job.out), job.inputs.size(), job.is_xor};
    for (size_t index = 0; index < job.inputs.size(); ++index)
        body.terms[index] = static_cast<const numbers*>(job.inputs[index]);
    gpu::for_each(queue, job.count / Size, body);
}

/// Launches a job with 16-byte vectors if all its pointers and its size in bytes are multiples of
/// 16, and otherwise with one number for each thread.
template <class Job>
void launch_widest(gpu::queue& queue, const Job& job, std::span<const void* const> inputs) {
    size_t low_bits = reinterpret_cast<uintptr_t>(job.out) | job.count * bytes_of(job.type);
    for (const void* input : inputs)
        low_bits |= reinterpret_cast<uintptr_t>(input);
    with_type(job.type, [&]<class Number>(Number) {
        if (low_bits % 16 == 0)
            launch_vectorised<Number, 16 / sizeof(Number)>(queue, job);
        else
            launch_vectorised<Number, 1>(queue, job);
    });
}

} // namespace

void launch(gpu::queue& queue, const scaling& job) { launch_widest(queue, job, {&job.in, 1}); }

void launch(gpu::queue& queue, const combination& job) { launch_widest(queue, job, job.inputs); }

} // namespace gr::qec::kernels
