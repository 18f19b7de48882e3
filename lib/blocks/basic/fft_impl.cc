// Implements the fft block. The window and the shift are the same code on both back ends, and only
// the transform between them differs.

#include "blocks/ports.h"
#include "gpu/arena.h"
#include "gpu/fft_plan.h"
#include "gpu/for_each.h"
#include "kernels/row_rotation.h"

#include <gnuradio/fft/fft.h>
#include <gnuradio/qec/blocks/fft.h>
#include <gnuradio/qec/stream/gpu_block.h>

#include <algorithm>
#include <cmath>

namespace gr::qec {
namespace {

/// The host's plan. It reaches FFTW through GNU Radio, whose lock keeps it from planning at the
/// same time as a stock block.
template <bool IsForward>
class fftw_plan final : public gpu::fft_plan {
public:
    explicit fftw_plan(int size) : d_transform(size) {}

    void enqueue(gpu::queue& on, const void* in, void* out, size_t num_rows) override {
        on.run([this, in, out, num_rows] {
            const size_t size = d_transform.inbuf_length();
            for (size_t first = 0; first < num_rows * size; first += size) {
                std::copy_n(static_cast<const gr_complex*>(in) + first, size,
                            d_transform.get_inbuf());
                d_transform.execute();
                std::copy_n(d_transform.get_outbuf(), size, static_cast<gr_complex*>(out) + first);
            }
        });
    }

private:
    gr::fft::fft<gr_complex, IsForward> d_transform;
};

std::unique_ptr<gpu::fft_plan> make_fft_plan(gpu::device& device, int size, int num_rows,
                                             bool is_forward) {
    if constexpr (util::with_cuda)
        if (device.is_cuda())
            return gpu::make_cufft_plan(device, size, num_rows, is_forward);
    if (is_forward)
        return std::make_unique<fftw_plan<true>>(size);
    return std::make_unique<fftw_plan<false>>(size);
}

/// Returns how many rows one launch transforms. They fit in the device's cache, so the steps around
/// the transform cost little, and on a GPU they are enough to hide the time of a launch.
size_t rows_per_fft_slice(const gpu::device& device, size_t size) {
    const size_t slice_bytes = device.is_cuda() ? 4 << 20 : 128 << 10;
    return std::max<size_t>(1, slice_bytes / (size * sizeof(gr_complex)));
}

/// Cuts each call into slices of the planned number of rows. A slice passes through scratch memory
/// if it needs a window or a shift, or is not full.
class fft_impl final : public fft, public gpu_sync_block {
public:
    fft_impl(uint32_t size, const fft_options& options)
        : gr::block("fft", ports_of(size * sizeof(gr_complex)),
                    ports_of(size * sizeof(gr_complex))),
          gpu_sync_block(options.stream), d_size(size),
          d_slice_rows(rows_per_fft_slice(where(), size)), d_arena(where()),
          d_before{.row_size = size,
                   .first = options.shift && !options.forward ? size / 2 : 0,
                   .window = options.window.empty() ? nullptr : d_arena.upload(options.window),
                   .out = d_arena.zeros<kernels::complex_float>(d_slice_rows * size)},
          d_transformed(d_arena.zeros<kernels::complex_float>(d_slice_rows * size)),
          d_after{.row_size = size,
                  .first = options.shift && options.forward ? (size + 1) / 2 % size : 0,
                  .in = d_transformed},
          d_plan(make_fft_plan(where(), static_cast<int>(size), static_cast<int>(d_slice_rows),
                               options.forward)) {
        // The first transform loads cuFFT's kernels. That waits for the GPU, which work() must not.
        const std::unique_ptr<gpu::queue> setup = where().make_queue();
        d_plan->enqueue(*setup, d_before.out, d_transformed, 1);
        setup->finish();
    }

private:
    int work(int num_items, gr_vector_const_void_star& inputs,
             gr_vector_void_star& outputs) override {
        for (size_t row = 0; std::cmp_less(row, num_items); row += d_slice_rows) {
            d_before.in = static_cast<const kernels::complex_float*>(inputs[0]) + row * d_size;
            d_after.out = static_cast<kernels::complex_float*>(outputs[0]) + row * d_size;
            enqueue_slice(std::min(d_slice_rows, num_items - row));
        }
        return num_items;
    }

    /// Transforms the rows at d_before.in into d_after.out.
    void enqueue_slice(size_t num_rows) {
        const bool reads_in_place = num_rows == d_slice_rows && d_before.is_plain_copy();
        const bool writes_in_place = num_rows == d_slice_rows && d_after.is_plain_copy();
        if (!reads_in_place)
            gpu::enqueue_each(queue(), num_rows * d_size, d_before);
        d_plan->enqueue(queue(), reads_in_place ? d_before.in : d_before.out,
                        writes_in_place ? d_after.out : d_transformed, num_rows);
        if (!writes_in_place)
            gpu::enqueue_each(queue(), num_rows * d_size, d_after);
    }

    const size_t d_size;
    const size_t d_slice_rows;
    /// Owns the window, and the scratch memory on both sides of the transform.
    gpu::arena d_arena;
    /// The step from the input to the scratch memory that the transform reads.
    kernels::rotation_body d_before;
    kernels::complex_float* const d_transformed;
    /// The step from d_transformed to the output.
    kernels::rotation_body d_after;
    const std::unique_ptr<gpu::fft_plan> d_plan;
};

} // namespace

fft::sptr fft::make(size_t size, const fft_options& options) {
    checked_size("size", size, sizeof(gr_complex));
    if (!options.window.empty() && options.window.size() != size)
        throw std::invalid_argument(fmt::format("the window has {} numbers, but the size is {}",
                                                options.window.size(), size));
    if (!std::ranges::all_of(options.window, [](float factor) { return std::isfinite(factor); }))
        throw std::invalid_argument("the window has a number that is not finite");
    return gnuradio::make_block_sptr<fft_impl>(static_cast<uint32_t>(size), options);
}

} // namespace gr::qec
