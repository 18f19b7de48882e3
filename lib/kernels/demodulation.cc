// Enqueues demodulation. A CUDA queue gets the kernel of demodulation.cu, and a host queue uses
// VOLK's dot products.

#include "kernels/demodulation.h"

#include "util/thread_pool.h"

#include <volk/volk.h>
#include <volk/volk_alloc.hh>

#include <algorithm>

namespace gr::qec::kernels {
namespace {

/// Demodulates the segments from `begin` up to `end`. Each is first copied to aligned floats, so
/// VOLK adds in the same order wherever the segment lies in its buffer.
template <class Part>
void demodulate_on_host(const demodulation& job, size_t begin, size_t end) {
    volk::vector<float> parts(size_t{job.segment_samples} * (job.is_complex ? 2 : 1));
    for (size_t segment = begin; segment < end; ++segment) {
        std::copy_n(static_cast<const Part*>(job.samples) + segment * parts.size(), parts.size(),
                    parts.begin());
        for (uint32_t tone = 0; tone < job.num_tones; ++tone) {
            const auto* weights = reinterpret_cast<const lv_32fc_t*>(job.weights) +
                                  size_t{tone} * job.segment_samples;
            lv_32fc_t sum;
            if (job.is_complex)
                volk_32fc_x2_dot_prod_32fc(&sum, weights,
                                           reinterpret_cast<const lv_32fc_t*>(parts.data()),
                                           job.segment_samples);
            else
                volk_32fc_32f_dot_prod_32fc(&sum, weights, parts.data(), job.segment_samples);
            job.write_point(segment, tone, {sum.real(), sum.imag()});
        }
    }
}

} // namespace

void enqueue(gpu::queue& queue, const demodulation& job) {
    if constexpr (util::with_cuda)
        if (queue.owner().is_cuda())
            return launch(queue, job);
    queue.run([job] {
        constexpr size_t products_per_task = 1 << 20;
        const size_t grain = 1 + products_per_task / job.segment_samples / job.num_tones;
        const auto run_task = [&](size_t, size_t task) {
            with_part_type(job, [&](auto zero) {
                demodulate_on_host<decltype(zero)>(
                    job, task * grain, std::min((task + 1) * grain, job.num_segments()));
            });
        };
        util::parallel_for(util::ceil_div(job.num_segments(), grain), 1, util::num_cores(),
                           run_task);
    });
}

} // namespace gr::qec::kernels
