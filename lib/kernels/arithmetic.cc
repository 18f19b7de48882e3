// Enqueues element-wise scaling, sums and XOR. A CUDA queue gets the kernels of arithmetic.cu. A
// host queue runs the loops in this file, which use VOLK for floating-point numbers.

#include "kernels/arithmetic.h"

#include <volk/volk.h>

#include <cstring>

namespace gr::qec::kernels {
namespace {

/// Arrays are processed in chunks of this many numbers. VOLK counts in 32 bits, and a chunk this
/// small stays in the cache while the terms are added.
constexpr size_t chunk_size = 1 << 13;

/// Sets `out[i] = in[i] * factor` for one chunk.
template <class Number>
void scale(Number* out, const Number* in, Number factor, unsigned count) {
    // Complex numbers take the loop, because VOLK's complex product rounds the last few numbers of
    // a call differently from the others.
    if constexpr (std::is_same_v<Number, float>) {
        volk_32f_s32f_multiply_32f(out, in, factor, count);
    } else {
        for (unsigned at = 0; at < count; ++at)
            out[at] = product(in[at], factor);
    }
}

/// Sets `out` to the sum or the XOR of `first` and `second`, for one chunk. `first` may be `out`.
template <class Number>
void combine(Number* out, const Number* first, const Number* second, bool is_xor, unsigned count) {
    if constexpr (std::is_integral_v<Number>) {
        for (unsigned at = 0; at < count; ++at)
            out[at] = is_xor ? first[at] ^ second[at] : first[at] + second[at];
    } else {
        constexpr unsigned floats_per_number = std::is_same_v<Number, complex_float> ? 2 : 1;
        volk_32f_x2_add_32f(reinterpret_cast<float*>(out), reinterpret_cast<const float*>(first),
                            reinterpret_cast<const float*>(second), count * floats_per_number);
    }
}

template <class Number>
void scale_on_host(const scaling& job) {
    for (size_t at = 0; at < job.count; at += chunk_size)
        scale(static_cast<Number*>(job.out) + at, static_cast<const Number*>(job.in) + at,
              job.factor<Number>(), std::min(chunk_size, job.count - at));
}

/// Runs a combination on the calling thread. It reads `inputs`, a copy of the job's list, because
/// the list that the job points to may be gone by now.
template <class Number>
void combine_on_host(const combination& job, const std::vector<const void*>& inputs) {
    for (size_t at = 0; at < job.count; at += chunk_size) {
        const auto term = [&](size_t index) {
            return static_cast<const Number*>(inputs[index]) + at;
        };
        Number* out = static_cast<Number*>(job.out) + at;
        const size_t count = std::min(chunk_size, job.count - at);
        if (inputs.size() == 1)
            std::memcpy(out, term(0), count * sizeof(Number));
        for (size_t index = 1; index < inputs.size(); ++index)
            combine(out, index == 1 ? term(0) : out, term(index), job.is_xor, count);
    }
}

} // namespace

void enqueue(gpu::queue& queue, const scaling& job) {
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch(queue, job);
    queue.run(
        [job] { with_type(job.type, [&](auto zero) { scale_on_host<decltype(zero)>(job); }); });
}

void enqueue(gpu::queue& queue, const combination& job) {
    std::vector<const void*> inputs(job.inputs.begin(), job.inputs.end());
    if constexpr (util::with_cuda) {
        if (queue.owner().is_cuda()) {
            // A kernel takes max_terms inputs. Each further kernel has the sum so far as its first.
            for (size_t first = 0;; inputs[first += max_terms - 1] = job.out) {
                const size_t count = std::min(max_terms, inputs.size() - first);
                launch(queue, {job.type, job.is_xor, {&inputs[first], count}, job.out, job.count});
                if (first + count == inputs.size())
                    return;
            }
        }
    }
    queue.run([job, inputs = std::move(inputs)] {
        with_type(job.type, [&](auto zero) { combine_on_host<decltype(zero)>(job, inputs); });
    });
}

} // namespace gr::qec::kernels
